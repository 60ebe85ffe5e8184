package namespaces

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// isLeftOver reports whether a host namespace's source went missing without being deleted, as after a restore.
func isLeftOver(namespace *corev1.Namespace, ledger tenant.Ledger) bool {
	name, uid := tenant.SourceName(namespace), tenant.SourceUID(namespace)
	return namespace.DeletionTimestamp == nil && !ledger.Has(tenant.Wanted, name, uid) && !ledger.Has(tenant.Released, name, uid)
}

// checkLeftOver reports a namespace that is left over. It stops its pods only if the agent says that the source is missing,
// since the ledger itself may have been lost.
func checkLeftOver(ctx context.Context, t parts.Tenant, ledger tenant.Ledger, namespace *corev1.Namespace) error {
	if !isLeftOver(namespace, ledger) {
		return nil
	}
	if ledger.Has(tenant.Missing, tenant.SourceName(namespace), tenant.SourceUID(namespace)) {
		if err := stopAfterRestore(ctx, t, namespace); err != nil {
			return err
		}
	}
	return errLeftOver(namespace)
}

// stopAfterRestore ends what runs in a namespace that a restore has left over. The tenant could no longer see it.
func stopAfterRestore(ctx context.Context, t parts.Tenant, namespace *corev1.Namespace) error {
	counted, err := t.Quota(ctx, namespace.Name)
	running := quota.Mask(counted.Status.Used, []corev1.ResourceName{corev1.ResourcePods, corev1.ResourceServices})
	if err != nil || quota.IsZero(running) || !namespace.CreationTimestamp.Before(&t.Plane.Status.LastRestoreTime) {
		return client.IgnoreNotFound(err)
	}
	kinds := append(teardown.Routes(), &corev1.Pod{}, &corev1.Service{}, &networkingv1.Ingress{})
	return teardown.Empty(ctx, t.Set, namespace.Name, kinds...)
}

func errLeftOver(namespace *corev1.Namespace) error {
	return report.Waiting("NamespaceLeftOver",
		"the host namespace %q stands for a namespace %q that the tenant no longer has, "+
			"and is kept because it may hold data; delete it on the host when it is not needed",
		namespace.Name, tenant.SourceName(namespace))
}
