// Package parts has what every step of a reconcile starts from: a tenant's resources, and the host objects that several steps read.
package parts

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// QuotaName is the name of the ResourceQuota in each host namespace.
const QuotaName = "nestling"

// Tenant is one tenant as a reconcile has read it. Only Nested's status changes, in which the pass gathers what it will save.
type Tenant struct {
	// Set writes its host objects.
	Set     owned.Set
	Cluster *clusterv1.Cluster
	Nested  *infrav1.NestedCluster
	// Plane is empty while NoPlane says why.
	Plane   *controlplanev1.NestedControlPlane
	NoPlane error
}

// ID returns the tenant's ID.
func (t Tenant) ID() tenant.ID { return t.Set.Cluster.ID() }

// Meta names a component's object in the control plane namespace.
func (t Tenant) Meta(component tenant.Component) metav1.ObjectMeta {
	return t.Set.Meta(t.Set.Cluster.ObjectName(component))
}

// LedgerMeta names the ledger's ConfigMap.
func (t Tenant) LedgerMeta() metav1.ObjectMeta {
	return t.Set.Meta(t.Set.Cluster.ObjectName(tenant.Agent) + "-namespaces")
}

// After returns the time on the manager's clock after this delay.
func (t Tenant) After(delay time.Duration) time.Time { return t.Set.Host.Clock.Now().Add(delay) }

// WhyStopped repeats what the control plane says while it does not serve. What to do then follows from its mode.
func (t Tenant) WhyStopped() error {
	if !conditions.IsFalse(t.Plane, controlplanev1.RunningCondition) {
		return nil
	}
	running := conditions.Get(t.Plane, controlplanev1.RunningCondition)
	return report.Stalled(running.Reason, "%s", running.Message)
}

// WhyNoAPI returns nil if the tenant's API server is available.
func (t Tenant) WhyNoAPI() error {
	switch stopped := t.WhyStopped(); {
	case t.NoPlane != nil:
		return t.NoPlane
	case stopped != nil:
		return stopped
	case !conditions.IsTrue(t.Plane, controlplanev1.APIServerAvailableCondition):
		return workload.ErrNoAPIServer
	}
	return nil
}

// RunningVersion follows an upgrade that has finished, and not one that may still be taken back.
func (t Tenant) RunningVersion() string { return cmp.Or(t.Plane.Status.Version, t.Plane.Spec.Version) }

// Namespaces returns the tenant's host namespaces by name.
func (t Tenant) Namespaces(ctx context.Context, from client.Reader) (map[string]*corev1.Namespace, error) {
	var list corev1.NamespaceList
	err := from.List(ctx, &list, client.MatchingLabels(t.Set.Labels()))
	byName := map[string]*corev1.Namespace{}
	for i, namespace := range list.Items {
		byName[namespace.Name] = &list.Items[i]
	}
	return byName, err
}

// Quotas returns the cached ResourceQuotas of all its host namespaces.
func (t Tenant) Quotas(ctx context.Context) ([]corev1.ResourceQuota, error) {
	var list corev1.ResourceQuotaList
	err := t.Set.Host.List(ctx, &list, client.MatchingLabels(t.Set.Labels()))
	return list.Items, err
}

// Quota returns the cached ResourceQuota of one host namespace.
func (t Tenant) Quota(ctx context.Context, namespace string) (quota corev1.ResourceQuota, err error) {
	err = t.Set.Host.Get(ctx, client.ObjectKey{Namespace: namespace, Name: QuotaName}, &quota)
	return quota, err
}

// Ledger returns the cached ledger, which is empty if there is none.
func (t Tenant) Ledger(ctx context.Context) (tenant.Ledger, error) {
	record := &corev1.ConfigMap{ObjectMeta: t.LedgerMeta()}
	err := t.Set.Host.Get(ctx, client.ObjectKeyFromObject(record), record)
	return record.Data, client.IgnoreNotFound(err)
}
