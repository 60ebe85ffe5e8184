package endpoints

import (
	"net/netip"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// hostSlice returns the host's copy of a hand-made EndpointSlice with only the addresses that are the tenant's
// own or granted to it, and the addresses that it has left out.
func hostSlice(settings translate.Tenant, source endpointSlice, isOwn func(address string) bool) (slice endpointSlice, refused []string) {
	slice = &discoveryv1.EndpointSlice{
		ObjectMeta:  settings.Meta(source, sliceName(source.Name)),
		AddressType: source.AddressType, Ports: source.Ports, Endpoints: []discoveryv1.Endpoint{},
	}
	slice.Labels = labels.Merge(slice.Labels, labels.Set{
		discoveryv1.LabelServiceName: source.Labels[discoveryv1.LabelServiceName], discoveryv1.LabelManagedBy: tenant.Domain,
	})
	for _, endpoint := range source.Endpoints {
		// Only an endpoint's first address is ever used.
		if address := endpoint.Addresses[0]; isOwn(address) || isGranted(settings.Limits.PrivateRanges, address) {
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
				Addresses: []string{address}, Conditions: endpoint.Conditions, NodeName: endpoint.NodeName,
			})
		} else {
			refused = append(refused, address)
		}
	}
	return slice, refused
}

// sliceName keeps a copy's name apart from those that the host makes up. It begins as its source's does, because
// ingress-nginx looks only at the slices whose names begin with their Service's.
func sliceName(name string) string {
	start := name[:min(len(name), validation.DNS1123LabelMaxLength)]
	return strings.TrimRight(start, ".-") + "." + translate.ReservedPrefix + tenant.Hash(name)
}

// isGranted reports whether an address is in one of the private ranges that are open to the tenant.
func isGranted(ranges []string, address string) bool {
	parsed, err := netip.ParseAddr(address)
	isIn := func(text string) bool {
		addresses, err := netip.ParsePrefix(text)
		return err == nil && addresses.Contains(parsed)
	}
	return err == nil && slices.ContainsFunc(ranges, isIn) && !slices.ContainsFunc(tenant.MetadataRanges(), isIn)
}
