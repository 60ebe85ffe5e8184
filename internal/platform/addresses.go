package platform

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

// Most plugins that manage addresses themselves give them to pods from blocks of at most this size.
const podBlockBits4, podBlockBits6 = 24, 64

const podsPerPage = 500

var privateRanges = func() (ranges []netip.Prefix) {
	for _, text := range tenant.PrivateRanges() {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
}()

// Public returns, in order, those of the ranges that are neither inside a private one nor inside each other.
func Public(ranges ...netip.Prefix) (public []netip.Prefix) {
	byAddress := func(a, b netip.Prefix) int {
		return cmp.Or(a.Addr().Compare(b.Addr()), cmp.Compare(a.Bits(), b.Bits()))
	}
	for _, next := range slices.SortedFunc(slices.Values(ranges), byAddress) {
		holds := func(outer netip.Prefix) bool { return outer.Bits() <= next.Bits() && outer.Contains(next.Addr()) }
		if !slices.ContainsFunc(privateRanges, holds) && (len(public) == 0 || !holds(public[len(public)-1])) {
			public = append(public, next)
		}
	}
	return public
}

// NodeAddresses returns a node's own.
func NodeAddresses(node *corev1.Node) (addresses []netip.Addr) {
	for _, given := range node.Status.Addresses {
		address, err := netip.ParseAddr(given.Address)
		if err == nil && (given.Type == corev1.NodeInternalIP || given.Type == corev1.NodeExternalIP) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// NodeRanges returns the public addresses of a node, and the public ranges that it has for pods.
func NodeRanges(node *corev1.Node) []netip.Prefix {
	var ranges []netip.Prefix
	for _, address := range NodeAddresses(node) {
		ranges = append(ranges, netip.PrefixFrom(address, address.BitLen()))
	}
	for _, text := range node.Spec.PodCIDRs {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			ranges = append(ranges, prefix.Masked())
		}
	}
	return Public(ranges...)
}

// PodRanges returns the blocks around the pods' public addresses. Many plugins ignore the nodes' ranges, and a block
// stays the same while its pods come and go.
func PodRanges(pods []corev1.Pod) []netip.Prefix {
	var ranges []netip.Prefix
	for _, pod := range pods {
		for _, given := range pod.Status.PodIPs {
			address, err := netip.ParseAddr(given.IP)
			if err != nil || pod.Spec.HostNetwork {
				continue
			}
			bits := podBlockBits6
			if address.Is4() {
				bits = podBlockBits4
			}
			ranges = append(ranges, netip.PrefixFrom(address, bits).Masked())
		}
	}
	return Public(ranges...)
}

// FindPodRanges returns PodRanges for all pods of the host.
func FindPodRanges(ctx context.Context, host client.Reader) (ranges []netip.Prefix, _ error) {
	for next := ""; ; {
		var page corev1.PodList
		if err := host.List(ctx, &page, client.Limit(podsPerPage), client.Continue(next)); err != nil {
			return nil, fmt.Errorf("find the addresses of the host's pods: %w", err)
		}
		ranges, next = Public(append(ranges, PodRanges(page.Items)...)...), page.Continue
		if next == "" {
			return ranges, nil
		}
	}
}
