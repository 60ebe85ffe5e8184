package namespaces

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// begunIndex has, under its own name, the namespaces for which the agent has begun to ask.
const begunIndex = "begun"

func begun(source *corev1.Namespace) []string {
	if hasFinalizer(source) {
		return []string{begunIndex}
	}
	return nil
}

// Admit refuses a new namespace that would get no host namespace.
func (c *Controller) Admit(name string) error {
	if isSeldomUsed(name) {
		return nil
	}
	counted := slices.DeleteFunc(c.InTenant.All(), func(source *corev1.Namespace) bool {
		return isSeldomUsed(source.Name) && !hasFinalizer(source)
	})
	return checkLimit(name, counted, c.Ledger.Read(), c.settings().Limits)
}

// WhyNoHostNamespace explains a namespace that is refused. Otherwise its host namespace is on its way.
func (c *Controller) WhyNoHostNamespace(namespace string) error {
	source, ledger := c.InTenant.Get("", namespace), c.Ledger.Read()
	switch reason := ledger[tenant.Refused.Key(namespace)]; {
	case reason != "":
		return syncerror.New("NoHostNamespace", "%s", reason)
	case source == nil:
		return nil
	case source.DeletionTimestamp != nil && !isAskedFor(source, ledger):
		return syncerror.New("NoHostNamespace", "the namespace is being deleted")
	}
	return c.checkRoom(source, ledger)
}

// checkRoom keeps a namespace out of the ledger that has got past admission, in a race or while the agent was down.
func (c *Controller) checkRoom(source *corev1.Namespace, ledger tenant.Ledger) error {
	if isAskedFor(source, ledger) {
		return nil
	}
	return checkLimit(source.Name, c.InTenant.By(begunIndex, begunIndex), ledger, c.settings().Limits)
}

// checkLimit counts the given namespaces, those that the ledger asks for, and those that the host still keeps for their data.
func checkLimit(name string, present []*corev1.Namespace, ledger tenant.Ledger, limits tenant.Limits) error {
	taken := sets.New[string]()
	for _, entry := range []tenant.Entry{tenant.Wanted, tenant.Kept, tenant.Missing} {
		taken.Insert(slices.Collect(maps.Keys(ledger.All(entry)))...)
	}
	for _, source := range present {
		taken.Insert(source.Name)
	}
	// These two always have room, or a tenant would have no DNS.
	taken.Insert(metav1.NamespaceDefault, metav1.NamespaceSystem)
	if taken.Has(name) || len(taken) < int(limits.Namespaces) {
		return nil
	}
	return syncerror.New("NoHostNamespace",
		"namespace %q would exceed the %d that %s allows; delete one that is not needed", name, limits.Namespaces, limits.Source)
}
