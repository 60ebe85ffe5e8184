package teardown

import (
	"cmp"
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const (
	// policyAnnotation keeps the NestedCluster's last deletionPolicy on the Cluster, which may outlast it.
	policyAnnotation = tenant.Domain + "/deletion-policy"
	// WaitAnnotation says what a deleted Cluster waits for when no part is left to say it.
	WaitAnnotation = tenant.Domain + "/waiting-for"
	recheck        = 2 * time.Second
)

// Register adds the controllers that hold each nested Cluster until its data is dealt with, and protect a namespace with retained data.
// It also adds the webhook that keeps a retained volume when someone on the host deletes its claim.
func Register(manager ctrl.Manager, host *owned.Host) error {
	manager.GetWebhookServer().Register(claimsPath, &admission.Webhook{Handler: claimDeletions{host}})
	builder := ctrl.NewControllerManagedBy(manager).Named("teardown").For(&clusterv1.Cluster{})
	return errors.Join(builder.Complete(host.InScope(reconciler{host})), registerProtection(manager, host))
}

type reconciler struct{ host *owned.Host }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	cluster := &clusterv1.Cluster{}
	if err := r.host.Get(ctx, request.NamespacedName, cluster); err != nil || annotations.IsPaused(cluster, cluster) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// Cluster API's own finalizer stays until the parts are gone.
	hasParts, deleted := controllerutil.ContainsFinalizer(cluster, clusterv1.ClusterFinalizer), cluster.DeletionTimestamp != nil
	switch {
	case !deleted && hasParts && clusters.IsNested(cluster) && !IsHeld(cluster):
		return ctrl.Result{}, r.hold(ctx, cluster)
	case deleted && !hasParts && IsHeld(cluster):
		return r.finish(ctx, cluster)
	}
	return ctrl.Result{}, nil
}

// IsHeld reports whether a Cluster has the finalizer that removes its objects without an owner. None is made before that.
func IsHeld(cluster *clusterv1.Cluster) bool {
	return controllerutil.ContainsFinalizer(cluster, report.Finalizer)
}

// hold adds the finalizer by server-side apply, since a patch would conflict with Cluster API's many writes to a new Cluster.
func (r reconciler) hold(ctx context.Context, cluster *clusterv1.Cluster) error {
	held := &unstructured.Unstructured{}
	held.SetGroupVersionKind(clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind))
	held.SetNamespace(cluster.Namespace)
	held.SetName(cluster.Name)
	held.SetUID(cluster.UID)
	held.SetFinalizers([]string{report.Finalizer})
	return r.host.Apply(ctx, client.ApplyConfigurationFromUnstructured(held))
}

func (r reconciler) finish(ctx context.Context, cluster *clusterv1.Cluster) (ctrl.Result, error) {
	problem := Finish(ctx, r.host.For(cluster, clusters.Tenant(cluster)), retainsData(cluster))
	if problem == nil {
		return ctrl.Result{}, patch.RemoveFinalizer(ctx, r.host, cluster, report.Finalizer)
	}
	_, why := report.Explain(problem)
	if err := annotate(ctx, r.host, cluster, WaitAnnotation, why); err != nil {
		return ctrl.Result{}, err
	}
	if report.IsWaiting(problem) {
		return ctrl.Result{RequeueAfter: recheck}, nil
	}
	return ctrl.Result{}, problem
}

// retainsData is true without a recorded policy too, since nobody has then asked for the data to go.
func retainsData(cluster *clusterv1.Cluster) bool {
	return cluster.Annotations[policyAnnotation] != string(meta.DeletionPolicyDelete)
}

// HasRecord reports whether a Cluster has ever had a NestedCluster.
func HasRecord(cluster *clusterv1.Cluster) bool { return cluster.Annotations[policyAnnotation] != "" }

// HasRecordOf reports whether RecordPolicy has noted this policy.
func HasRecordOf(cluster *clusterv1.Cluster, policy meta.DeletionPolicy) bool {
	return cluster.Annotations[policyAnnotation] == string(cmp.Or(policy, meta.DeletionPolicyDelete))
}

// RecordPolicy notes a deletionPolicy on the Cluster.
func RecordPolicy(ctx context.Context, host client.Client, cluster *clusterv1.Cluster, policy meta.DeletionPolicy) error {
	return annotate(ctx, host, cluster, policyAnnotation, string(cmp.Or(policy, meta.DeletionPolicyDelete)))
}

// annotate leaves the caller's Cluster as it is.
func annotate(ctx context.Context, host client.Client, cluster *clusterv1.Cluster, key, value string) error {
	cluster = cluster.DeepCopy()
	return client.IgnoreNotFound(patch.Edit(ctx, host, cluster, func() { metav1.SetMetaDataAnnotation(&cluster.ObjectMeta, key, value) }))
}
