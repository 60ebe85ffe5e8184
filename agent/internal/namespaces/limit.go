package namespaces

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// servedIndex has the namespaces for which the agent has begun to ask, under its own name.
const servedIndex = "served"

func served(source *corev1.Namespace) []string {
	if controllerutil.ContainsFinalizer(source, objects.HostFinalizer) {
		return []string{servedIndex}
	}
	return nil
}

// Admit refuses a new namespace that would get no host namespace.
func (n *Controller) Admit(name string) error {
	if slices.Contains(seldomUsed, name) {
		return nil
	}
	counted := slices.DeleteFunc(n.InTenant.All(), func(source *corev1.Namespace) bool {
		return slices.Contains(seldomUsed, source.Name) && served(source) == nil
	})
	return checkLimit(name, counted, n.ledger(), n.shared.Settings().Limits)
}

// checkRoom keeps a namespace out of the ledger that has got past admission, in a race or while the agent was down.
func (n *Controller) checkRoom(source *corev1.Namespace, ledger tenant.Ledger) error {
	if isAskedFor(source, ledger) {
		return nil
	}
	return checkLimit(source.Name, n.InTenant.By(servedIndex, servedIndex), ledger, n.shared.Settings().Limits)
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
	if limits.Namespaces == 0 || taken.Has(name) || len(taken) < int(limits.Namespaces) {
		return nil
	}
	return syncerror.New("NoHostNamespace",
		"namespace %q would exceed the %d that %s allows; delete one that is not needed", name, limits.Namespaces, limits.Source)
}
