package policy

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
)

// resolve returns the policy of a namespace with these labels. last is what its record has.
func resolve(all []infrav1.NestedPolicy, namespace labels.Set, last []infrav1.NestedPolicy) Policy {
	return combine(picking(all, namespace), last)
}

// combine takes the limits from the highest policy that sets any, and what is enforced from all.
func combine(current, last []infrav1.NestedPolicy) Policy {
	incumbent := incumbentOf(current, last)
	kept, keepsLimits := keptOf(current, last)
	candidates := current
	if keepsLimits {
		candidates = slices.Concat(current, kept)
	}
	if len(candidates) == 0 {
		return Builtin()
	}
	if indexOf(candidates, incumbent) < 0 {
		incumbent = ""
	}
	candidates = ranked(candidates, last, incumbent)
	hasLimits := func(source infrav1.NestedPolicy) bool { return setsLimits(source) || source.Name == incumbent }
	p := Of(&candidates[max(slices.IndexFunc(candidates, hasLimits), 0)])
	sources := ranked(slices.Concat(current, kept), last, incumbent)
	p.sources, p.kept, p.IsKept, p.incumbent, p.Enforce = sources, kept, keepsLimits, incumbent, sources[0].Spec.Enforce
	for _, lower := range sources[1:] {
		p.Enforce = merge(p.Enforce, lower.Spec.Enforce)
	}
	return p
}

// Builtin returns the policy of a namespace that has none.
func Builtin() Policy {
	p := Of(&infrav1.NestedPolicy{})
	p.sources = nil
	return p
}

func selectorOf(source *infrav1.NestedPolicy) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(&source.Spec.NamespaceSelector)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

func picking(all []infrav1.NestedPolicy, namespace labels.Set) []infrav1.NestedPolicy {
	return slices.DeleteFunc(slices.Clone(all), func(source infrav1.NestedPolicy) bool { return !selectorOf(&source).Matches(namespace) })
}

func indexOf(sources []infrav1.NestedPolicy, name string) int {
	return slices.IndexFunc(sources, func(source infrav1.NestedPolicy) bool { return source.Name == name })
}

func setsLimits(source infrav1.NestedPolicy) bool {
	// An empty list is a limit too, which a semantic comparison would miss.
	return !reflect.ValueOf(source.Spec.Limits).IsZero()
}

// ranked puts the highest priority first, and among equals the incumbent and then the oldest. An age has only whole seconds,
// so within one second the policies stay in their last order.
func ranked(sources, last []infrav1.NestedPolicy, incumbent string) []infrav1.NestedPolicy {
	since := func(source infrav1.NestedPolicy) int64 {
		if source.Name == incumbent {
			return math.MinInt64
		}
		return source.CreationTimestamp.Unix()
	}
	place := func(source infrav1.NestedPolicy) int {
		if i := indexOf(last, source.Name); i >= 0 {
			return i
		}
		return len(last)
	}
	return slices.SortedFunc(slices.Values(sources), func(a, b infrav1.NestedPolicy) int {
		return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), cmp.Compare(since(a), since(b)),
			cmp.Compare(place(a), place(b)), cmp.Compare(a.Name, b.Name))
	})
}

// merge joins what two policies enforce. Lists add up, and for a single value the higher policy holds.
func merge(higher, lower infrav1.Enforcement) infrav1.Enforcement {
	return infrav1.Enforcement{
		Workloads: infrav1.EnforcedWorkloads{
			Placement:        mergePlacement(higher.Workloads.Placement, lower.Workloads.Placement),
			RuntimeClassName: cmp.Or(higher.Workloads.RuntimeClassName, lower.Workloads.RuntimeClassName),
		},
		ControlPlane:     mergePlacement(higher.ControlPlane, lower.ControlPlane),
		Addons:           union(higher.Addons, lower.Addons),
		IngressClassName: cmp.Or(higher.IngressClassName, lower.IngressClassName),
		ClosedRanges:     union(higher.ClosedRanges, lower.ClosedRanges),
		Nameservers:      union(higher.Nameservers, lower.Nameservers),
		NetworkWait:      cmp.Or(higher.NetworkWait, lower.NetworkWait),
		NetworkIsolation: cmp.Or(higher.NetworkIsolation, lower.NetworkIsolation),
		Proxy:            cmp.Or(higher.Proxy, lower.Proxy),
	}
}

func mergePlacement(higher, lower meta.Placement) meta.Placement {
	return meta.Placement{
		NodeSelector: labels.Merge(lower.NodeSelector, higher.NodeSelector),
		Tolerations:  union(higher.Tolerations, lower.Tolerations),
	}
}

func union[T any](first, second []T) []T {
	return slices.Concat(first, slices.DeleteFunc(slices.Clone(second), func(item T) bool { return has(first, item) }))
}

func has[T any](list []T, item T) bool {
	return slices.ContainsFunc(list, func(other T) bool { return equality.Semantic.DeepEqual(item, other) })
}

// disagree reports whether it matters which of two policies is the higher.
func disagree(a, b infrav1.Enforcement) bool {
	values := func(e infrav1.Enforcement) infrav1.Enforcement {
		e.Workloads.Tolerations, e.ControlPlane.Tolerations, e.Addons, e.ClosedRanges, e.Nameservers = nil, nil, nil, nil, nil
		return e
	}
	return !equality.Semantic.DeepEqual(values(merge(a, b)), values(merge(b, a)))
}

// Enforcer names the highest policy that enforces a baseline, or returns nothing.
func (p Policy) Enforcer(addon meta.NamespacedReference) string {
	return p.source(func(e infrav1.Enforcement) bool { return slices.Contains(e.Addons, addon) }).Name
}

// source returns the highest policy that enforces something, for its name.
func (p Policy) source(enforces func(infrav1.Enforcement) bool) Policy {
	for _, source := range p.sources {
		if enforces(source.Spec.Enforce) {
			return Policy{Name: source.Name}
		}
	}
	return Policy{}
}
