package policy

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/tenant"
)

// Narrow returns a paused tenant's saved limits, allowing no more than the current ones and imposing all that the policy
// enforces. It leaves the published kinds as they are saved, since only their shares can narrow them.
func (p Policy) Narrow(saved, current tenant.Limits) tenant.Limits {
	narrowed, enforced := saved, p.Enforce.Workloads
	narrowed.Source, narrowed.TakenHostnames = current.Source, current.TakenHostnames
	narrowed.StorageClasses = intersect(saved.StorageClasses, current.StorageClasses)
	narrowed.SnapshotClasses = intersect(saved.SnapshotClasses, current.SnapshotClasses)
	narrowed.ServiceTypes = intersect(saved.ServiceTypes, current.ServiceTypes)
	narrowed.ServiceAnnotations = intersect(saved.ServiceAnnotations, current.ServiceAnnotations)
	narrowed.IngressAnnotations = intersect(saved.IngressAnnotations, current.IngressAnnotations)
	narrowed.Hostnames = intersect(saved.Hostnames, current.Hostnames)
	narrowed.Images = intersect(saved.Images, current.Images)
	narrowed.TolerationKeys = intersect(saved.TolerationKeys, current.TolerationKeys)
	narrowed.Namespaces = min(cmp.Or(saved.Namespaces, current.Namespaces), current.Namespaces)
	narrowed.DrainBlockSeconds = min(saved.DrainBlockSeconds, current.DrainBlockSeconds)
	narrowed.AwaitNetwork = saved.AwaitNetwork || current.AwaitNetwork
	narrowed.IngressClassName = cmp.Or(current.IngressClassName, saved.IngressClassName)
	narrowed.NodeSelector = labels.Merge(saved.NodeSelector, enforced.NodeSelector)
	tolerated := slices.DeleteFunc(slices.Clone(saved.Tolerations), func(toleration corev1.Toleration) bool {
		return !has(enforced.Tolerations, toleration) && !Allowing(p.TolerationKeys).Has(cmp.Or(toleration.Key, "*"))
	})
	narrowed.Tolerations = union(tolerated, enforced.Tolerations)
	if enforced.RuntimeClassName != "" || !Allowing(p.RuntimeClasses).Has(saved.RuntimeClassName) {
		narrowed.RuntimeClassName = string(enforced.RuntimeClassName)
	}
	narrowed.Quota = lowerQuota(saved.Quota, current.Quota)
	narrowed.PrivateRanges = overlap(saved.PrivateRanges, current.PrivateRanges)
	narrowed.PullSecrets = common(saved.PullSecrets, current.PullSecrets)
	narrowed.Gateways, narrowed.Routes = common(saved.Gateways, current.Gateways), common(saved.Routes, current.Routes)
	if len(narrowed.Gateways) == 0 {
		narrowed.Routes = nil
	}
	return narrowed
}

func lowerQuota(saved, current corev1.ResourceList) corev1.ResourceList {
	lower := quota.Add(saved, nil)
	for name, most := range current {
		if was, limited := saved[name]; !limited && name != tenant.ResourceSnapshots || most.Cmp(was) < 0 {
			lower[name] = most
		}
	}
	return lower
}

// overlap returns the addresses that are in both lists of ranges.
func overlap(saved, current []string) (both []string) {
	for _, was := range fence.Prefixes(saved...) {
		for _, now := range fence.Prefixes(current...) {
			// Two ranges that overlap always nest.
			inner := slices.MaxFunc([]netip.Prefix{was, now}, func(a, b netip.Prefix) int { return cmp.Compare(a.Bits(), b.Bits()) })
			if was.Overlaps(now) && !slices.Contains(both, inner.String()) {
				both = append(both, inner.String())
			}
		}
	}
	return both
}

func common[S ~[]T, T any](saved, current S) S {
	return slices.DeleteFunc(slices.Clone(saved), func(was T) bool { return !has(current, was) })
}

// intersect returns the entries of each list that the other covers.
func intersect(saved, current tenant.Allowed) tenant.Allowed {
	both := slices.DeleteFunc(slices.Clone(saved), func(entry string) bool { return !current.Has(entry) })
	for _, entry := range current {
		if saved.Has(entry) && !both.Has(entry) {
			both = append(both, entry)
		}
	}
	return both
}

// NarrowSecurityLevel returns the stricter of a host namespace's Pod Security label and the policy's ceiling.
func (p Policy) NarrowSecurityLevel(label string) string {
	for _, level := range levels {
		if strings.EqualFold(string(level), label) {
			return p.SecurityLevel(level)
		}
	}
	return p.SecurityLevel("")
}
