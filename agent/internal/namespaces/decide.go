package namespaces

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

// action is the next thing to do about one of the tenant's namespaces.
type action string

const (
	ignore action = "ignore"
	// begin adds the finalizer, if there is room. It comes before the request, so that the agent sees the namespace's deletion.
	begin action = "begin"
	// request asks for a host namespace, and open uses one that is granted.
	request action = "request"
	open    action = "open"
	// release gives the host namespace up.
	release action = "release"
)

// isSeldomUsed is true of two namespaces that every cluster has. They get a host namespace only once something needs it.
func isSeldomUsed(name string) bool {
	return slices.Contains([]string{metav1.NamespacePublic, corev1.NamespaceNodeLease}, name)
}

func hasFinalizer(source *corev1.Namespace) bool {
	return controllerutil.ContainsFinalizer(source, objects.HostFinalizer)
}

// isAskedFor stays true if the admin removes the finalizer of a namespace that is being deleted, or its pods could never go.
func isAskedFor(source *corev1.Namespace, ledger tenant.Ledger) bool {
	return hasFinalizer(source) || ledger.Has(tenant.Wanted, source.Name, source.UID)
}

func isGranted(source *corev1.Namespace, ledger tenant.Ledger) bool {
	return ledger.Has(tenant.Granted, source.Name, source.UID)
}

// isEmptied reports whether the tenant has deleted a namespace and all that was in it.
func isEmptied(source *corev1.Namespace) bool {
	return source.DeletionTimestamp != nil && len(source.Spec.Finalizers) == 0
}

// decide is told whether something has waited for this namespace.
func decide(source *corev1.Namespace, ledger tenant.Ledger, isNeeded bool) action {
	isNew := source.DeletionTimestamp == nil && !hasFinalizer(source)
	switch {
	case isNew && isSeldomUsed(source.Name) && !isNeeded:
		return ignore
	case isNew:
		return begin
	case !isAskedFor(source, ledger):
		return ignore
	case isEmptied(source):
		return release
	case isGranted(source, ledger):
		return open
	}
	return request
}

// shouldBeOpen reports whether the host has granted a namespace that the agent has not given up.
func shouldBeOpen(source *corev1.Namespace, ledger tenant.Ledger) bool {
	isGivenUp := isEmptied(source) || source.DeletionTimestamp != nil && !isAskedFor(source, ledger)
	return isGranted(source, ledger) && !isGivenUp
}

// releasing returns the change that lets the manager delete the host namespace of an emptied one.
func releasing(source *corev1.Namespace, ledger tenant.Ledger) (change tenant.LedgerPatch) {
	change.Set(ledger, tenant.Wanted, source.Name, "")
	// While an earlier namespace of this name is still being released, this one was never granted.
	if ledger[tenant.Released.Key(source.Name)] == "" || isGranted(source, ledger) {
		change.Set(ledger, tenant.Released, source.Name, string(source.UID))
	}
	return change
}

// missing returns the change for a namespace that went without a release. It is empty if the ledger does not ask for it.
func missing(name string, ledger tenant.Ledger) (change tenant.LedgerPatch) {
	if uid := ledger[tenant.Wanted.Key(name)]; uid != "" {
		change.Set(ledger, tenant.Wanted, name, "")
		change.Set(ledger, tenant.Missing, name, uid)
	}
	return change
}
