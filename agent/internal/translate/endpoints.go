package translate

import (
	"net/netip"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"nestling.example/nestling/tenant"
)

// Slice returns the host's copy of a hand-made EndpointSlice with only the addresses that are the tenant's
// own or granted to it, and the addresses that it has left out.
func (t Tenant) Slice(
	source *discoveryv1.EndpointSlice, isOwn func(address string) bool,
) (slice *discoveryv1.EndpointSlice, refused []string) {
	slice = &discoveryv1.EndpointSlice{
		ObjectMeta:  t.Meta(source, SliceName(source.Name)),
		AddressType: source.AddressType, Ports: source.Ports, Endpoints: []discoveryv1.Endpoint{},
	}
	slice.Labels = labels.Merge(slice.Labels, labels.Set{
		discoveryv1.LabelServiceName: source.Labels[discoveryv1.LabelServiceName], discoveryv1.LabelManagedBy: tenant.Domain,
	})
	for _, endpoint := range source.Endpoints {
		// Only an endpoint's first address is ever used.
		if address := endpoint.Addresses[0]; isOwn(address) || t.isGranted(address) {
			slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
				Addresses: []string{address}, Conditions: endpoint.Conditions, NodeName: endpoint.NodeName,
			})
		} else {
			refused = append(refused, address)
		}
	}
	return slice, refused
}

// SliceName keeps a copy's name apart from those that the host makes up. It begins as its source's does, because
// ingress-nginx looks only at the slices whose names begin with their Service's.
func SliceName(name string) string {
	start := name[:min(len(name), validation.DNS1123LabelMaxLength)]
	return strings.TrimRight(start, ".-") + "." + ReservedPrefix + tenant.Hash(name)
}

// isGranted reports whether an address is in one of the private ranges that are open to the tenant.
func (t Tenant) isGranted(address string) bool {
	parsed, err := netip.ParseAddr(address)
	isIn := func(text string) bool {
		addresses, err := netip.ParsePrefix(text)
		return err == nil && addresses.Contains(parsed)
	}
	return err == nil && slices.ContainsFunc(t.Limits.PrivateRanges, isIn) && !slices.ContainsFunc(tenant.MetadataRanges(), isIn)
}
