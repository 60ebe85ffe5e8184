package endpoints

import (
	"strings"
	"testing"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"nestling.example/nestling/agent/internal/fixture"
)

// ingress-nginx skips any other slice.
func TestASlicesCopyBeginsWithItsServicesName(t *testing.T) {
	for _, service := range []string{"web", strings.Repeat("a", 63)} {
		for _, suffix := range []string{"", "-x7k2p", "." + strings.Repeat("b", 180)} {
			name := sliceName(service + suffix)
			if !strings.HasPrefix(name, service) || len(validation.IsDNS1123Subdomain(name)) > 0 || name == sliceName(service+suffix+"x") {
				t.Errorf("%s becomes %s", service+suffix, name)
			}
		}
	}
}

func TestOnlyTheTenantsOwnAndGrantedAddressesGetTraffic(t *testing.T) {
	granted := fixture.Tenant()
	granted.Limits.PrivateRanges = []string{"10.9.0.0/16", "169.254.0.0/16"}
	for address, want := range map[string]bool{
		"10.1.0.1": true, "10.9.0.1": true, "10.1.0.2": false, "169.254.169.254": false, "db": false,
	} {
		source := &discoveryv1.EndpointSlice{Endpoints: []discoveryv1.Endpoint{{Addresses: []string{address, "10.1.0.3"}}}}
		host, refused := hostSlice(granted, source, func(address string) bool { return address == "10.1.0.1" })
		if want {
			fixture.Same(t, address, host.Endpoints, []discoveryv1.Endpoint{{Addresses: []string{address}}})
			fixture.Same(t, address, refused, nil)
		} else {
			fixture.Same(t, address, []any{len(host.Endpoints), refused}, []any{0, []string{address}})
		}
	}
}
