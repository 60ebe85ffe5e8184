package addons

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/tenant"
)

// Register adds the controller to a manager. Helm runs in Jobs with the given image, and built-in addons
// take theirs from the repository.
func Register(manager ctrl.Manager, host *owned.Host, pool *remote.Pool, helmImage, imageRepository string) error {
	looks := workqueue.NewTypedItemFastSlowRateLimiter[types.UID](quickInterval, progressInterval, quickLooks)
	r := &reconciler{host, pool, helmImage, imageRepository, lru.New(1 << 16), looks}
	if err := admit.Register(manager, &addonsv1.NestedAddon{}, r.check); err != nil {
		return err
	}
	if err := registerDeparted(manager, r); err != nil {
		return err
	}
	configMaps, secrets := namesOf("ConfigMap"), namesOf("Secret")
	sources, err := sourceCache(manager, configMaps, secrets)
	if err != nil {
		return err
	}
	baselines, changed := r.enqueueBaselines(), predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
	return ctrl.NewControllerManagedBy(manager).For(&addonsv1.NestedAddon{}).Owns(&batchv1.Job{}).
		Watches(&clusterv1.Cluster{}, baselines, builder.WithPredicates(changed)).
		Watches(&infrav1.NestedPolicy{}, baselines, builder.WithPredicates(changed)).
		Watches(&clusterv1.Cluster{}, r.enqueue(func(addon *addonsv1.NestedAddon, cluster client.Object) bool {
			_, known := addon.StateIn(cluster.GetName())
			return known || clusters.Selects(addon, cluster.(*clusterv1.Cluster), nil)
		})).
		Watches(&addonsv1.NestedAddon{}, r.enqueue(func(addon *addonsv1.NestedAddon, other client.Object) bool {
			return slices.Contains(addon.Spec.DependsOn, meta.Reference{Name: other.GetName()})
		})).
		WatchesRawSource(source.Kind(sources, configMaps, r.enqueue(func(addon *addonsv1.NestedAddon, changed client.Object) bool {
			return slices.ContainsFunc(addon.Spec.Manifests, func(from addonsv1.Source) bool {
				return from.ConfigMapRef != nil && from.ConfigMapRef.Name == changed.GetName()
			})
		}))).
		WatchesRawSource(source.Kind(sources, secrets, r.enqueue(func(addon *addonsv1.NestedAddon, changed client.Object) bool {
			return slices.Contains(content.SecretNames(addon.Spec), changed.GetName())
		}))).
		Complete(r.host.InScope(r))
}

func namesOf(kind string) client.Object {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.Version, Kind: kind}}
}

// sourceCache tells when a source changes. It holds names only, and sources are read when they are needed.
func sourceCache(manager ctrl.Manager, configMaps, secrets client.Object) (cache.Cache, error) {
	notATenants, err := labels.Parse("!" + tenant.Label)
	if err != nil {
		return nil, err
	}
	sources, err := cache.New(manager.GetConfig(), cache.Options{
		Scheme: manager.GetScheme(), Mapper: manager.GetRESTMapper(), HTTPClient: manager.GetHTTPClient(),
		ByObject: map[client.Object]cache.ByObject{
			configMaps: {Label: notATenants},
			secrets:    {Label: labels.Set{addonsv1.ShareableLabel: "true"}.AsSelector()},
		},
		DefaultTransform: func(item any) (any, error) {
			if object, ok := item.(*metav1.PartialObjectMetadata); ok {
				object.ObjectMeta = metav1.ObjectMeta{
					Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion,
				}
			}
			return item, nil
		},
	})
	if err != nil {
		return nil, err
	}
	return sources, manager.Add(sources)
}

// enqueueBaselines maps any event to every baseline. A namespace's new label and a cluster's waking wait for the next drift check.
func (r *reconciler) enqueueBaselines() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []ctrl.Request {
		return r.requests(ctx, metav1.NamespaceAll, func(addon *addonsv1.NestedAddon) bool { return addon.Spec.Baseline != nil })
	})
}

// enqueue maps a changed object to the addons in its namespace that it concerns.
func (r *reconciler) enqueue(concerns func(*addonsv1.NestedAddon, client.Object) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		return r.requests(ctx, changed.GetNamespace(), func(addon *addonsv1.NestedAddon) bool { return concerns(addon, changed) })
	})
}

func (r *reconciler) requests(ctx context.Context, namespace string, concerns func(*addonsv1.NestedAddon) bool) (requests []ctrl.Request) {
	var addons addonsv1.NestedAddonList
	if err := r.host.List(ctx, &addons, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil
	}
	for _, addon := range addons.Items {
		if concerns(&addon) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&addon)})
		}
	}
	return requests
}
