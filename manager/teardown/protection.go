package teardown

import (
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/tenant"
)

// retainsAnnotation names, on a host namespace, what its deletion would destroy against a deletionPolicy.
// The admission policy nestling-retained refuses that deletion, also while the manager is down.
const retainsAnnotation = tenant.Domain + "/retains"

// mostNamed keeps the refusal short.
const mostNamed = 3

// protection keeps that annotation up to date. It goes on during a pause, since it changes nothing of a cluster.
type protection struct{ host *owned.Host }

func registerProtection(manager ctrl.Manager, host *owned.Host) error {
	// The key is in the request's namespace, where InScope looks.
	byNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		if _, isNamespace := object.(*corev1.Namespace); isNamespace {
			return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetName()}}}
		}
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace()}}}
	})
	changes := builder.WithPredicates(predicate.Or[client.Object](
		predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	controller := ctrl.NewControllerManagedBy(manager).Named("retained")
	for _, kind := range []client.Object{
		&corev1.Namespace{}, &clusterv1.Cluster{}, &infrav1.NestedCluster{}, &corev1.PersistentVolumeClaim{},
	} {
		controller.Watches(kind, byNamespace, changes)
	}
	return controller.Complete(host.InScope(protection{host}))
}

func (p protection) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var (
		namespace corev1.Namespace
		all       clusterv1.ClusterList
		nested    infrav1.NestedClusterList
		claims    corev1.PersistentVolumeClaimList
	)
	if err := p.host.Get(ctx, client.ObjectKey{Name: request.Namespace}, &namespace); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	here := client.InNamespace(namespace.Name)
	if err := errors.Join(p.host.List(ctx, &all, here), p.host.List(ctx, &nested, here), p.host.List(ctx, &claims, here)); err != nil {
		return ctrl.Result{}, err
	}
	retained := whatIsRetained(all.Items, nested.Items, claims.Items)
	// Without the lock, removing the last annotation in the cache would remove those that the cache lacks too.
	return ctrl.Result{}, client.IgnoreNotFound(patch.Edit(ctx, p.host, &namespace, func() {
		delete(namespace.Annotations, retainsAnnotation)
		if retained != "" {
			metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, retainsAnnotation, retained)
		}
	}, patch.Locked))
}

// whatIsRetained names the first few of a namespace's clusters under Retain, and of the claims that deleted ones have left.
func whatIsRetained(all []clusterv1.Cluster, nested []infrav1.NestedCluster, claims []corev1.PersistentVolumeClaim) string {
	names, present := sets.New[string](), sets.New[string]()
	for _, part := range nested {
		present.Insert(part.Name)
		if part.Spec.DeletionPolicy == meta.DeletionPolicyRetain {
			names.Insert("nestedcluster/" + part.Name)
		}
	}
	// A Cluster remembers the policy of a NestedCluster that has been deleted.
	for _, cluster := range all {
		if cluster.Annotations[policyAnnotation] == string(meta.DeletionPolicyRetain) && !present.Has(cluster.Spec.InfrastructureRef.Name) {
			names.Insert("cluster/" + cluster.Name)
		}
	}
	for _, claim := range claims {
		if owned.IsRetained(&claim) {
			names.Insert("persistentvolumeclaim/" + claim.Name)
		}
	}
	return strings.Join(sets.List(names)[:min(len(names), mostNamed)], ", ")
}
