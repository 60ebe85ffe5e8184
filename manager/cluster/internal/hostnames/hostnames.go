// Package hostnames keeps the host from serving a name for a tenant that may not have it: one that its policy has taken
// away, that another tenant had first, or that leads to a cluster's API. It works on the host's copies, so it needs no
// running agent.
package hostnames

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

// holders has the tenant that each name belongs to.
type holders map[string]tenant.ID

// anAPI holds the name under which a Gateway leads to a cluster's API. No tenant has this ID, so not even that cluster gets the name.
const anAPI tenant.ID = "an API"

// reservation stands for a copy that has been admitted, until the cache shows it.
type reservation struct {
	holder tenant.ID
	until  time.Time
}

// APIName returns the name that a cluster's API has on a Gateway, if any. No other type of exposure is routed by its name.
func APIName(nested *infrav1.NestedCluster) string {
	if nested.Spec.Expose.Type != infrav1.ExposeGateway {
		return ""
	}
	return nested.Spec.Expose.Hostname
}

func tenantOf(object client.Object) tenant.ID { return tenant.ID(object.GetLabels()[tenant.Label]) }

// isCopy is false for an object in an owner's namespace, such as the API's route. Its names are not held to limits.hostnames.
func isCopy(object client.Object) bool {
	return tenantOf(object) != "" && strings.HasPrefix(object.GetNamespace(), tenantOf(object).Prefix())
}

// namesOf takes an Ingress or a route. Several tenants may each bring a certificate for one wildcard, so that is not claimed.
func namesOf(object client.Object) (claimed, all []string) {
	ingress, isIngress := object.(*networkingv1.Ingress)
	if !isIngress {
		for _, name := range tenant.RouteOf(object).Hostnames {
			claimed = append(claimed, string(name))
		}
		return claimed, claimed
	}
	var wildcards []string
	for _, rule := range ingress.Spec.Rules {
		claimed = append(claimed, rule.Host)
	}
	for _, tls := range ingress.Spec.TLS {
		for _, name := range tls.Hosts {
			if strings.HasPrefix(name, "*") {
				wildcards = append(wildcards, name)
			} else {
				claimed = append(claimed, name)
			}
		}
	}
	return claimed, slices.Concat(claimed, wildcards)
}

// settle leaves each name with its holder while that uses it, since an older object can be edited to ask for it. Any
// other name goes to the tenant with the oldest copy.
func settle(before holders, objects []client.Object) holders {
	after := holders{}
	for _, object := range slices.SortedFunc(slices.Values(objects), func(a, b client.Object) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(tenantOf(a), tenantOf(b)))
	}) {
		claimed, _ := namesOf(object)
		for _, name := range claimed {
			if id := tenantOf(object); isCopy(object) && (after[name] == "" || before[name] == id) {
				after[name] = id
			}
		}
	}
	return after
}

// addReserved gives each API its name, whoever has a copy with it, and each name that is still free to its reservation.
// It returns the reservations that are still needed.
func (h holders) addReserved(all []infrav1.NestedCluster, reserved map[string]reservation, now time.Time) map[string]reservation {
	for i := range all {
		if name := APIName(&all[i]); name != "" {
			h[name] = anAPI
		}
	}
	needed := map[string]reservation{}
	for name, one := range reserved {
		if h[name] == "" && now.Before(one.until) {
			h[name], needed[name] = one.holder, one
		}
	}
	return needed
}

// taken returns the names that others hold, among those that a tenant asks for now or was refused before.
func (h holders) taken(id tenant.ID, objects []client.Object, refused []string) []string {
	asked := slices.Clone(refused)
	for _, object := range objects {
		if tenantOf(object) == id && isCopy(object) {
			claimed, _ := namesOf(object)
			asked = append(asked, claimed...)
		}
	}
	slices.Sort(asked)
	return slices.DeleteFunc(slices.Compact(asked), func(name string) bool { return h[name] == "" || h[name] == id })
}

// whyUnserved says why a host object must go, or returns nothing. Only the copies that this tenant's agent has made can.
func whyUnserved(id tenant.ID, limits tenant.Limits, object client.Object) string {
	if !id.Owns(object) || !isCopy(object) || tenant.IsOperators(object) {
		return ""
	}
	_, names := namesOf(object)
	for _, name := range names {
		switch {
		case !limits.Hostnames.Has(name):
			return fmt.Sprintf("%s no longer allows the host name %q", limits.Source, name)
		case slices.Contains(limits.TakenHostnames, name):
			return fmt.Sprintf("another cluster or an API has the host name %q", name)
		}
	}
	return ""
}
