package clusters

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

// Enqueue maps an event on a Cluster, on one of its parts or on a marked host object to that Cluster's part
// of the given kind.
func Enqueue(host client.Client, kind string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(partOf(host, kind))
}

// EnqueueByLabel is Enqueue for an object that has its tenant's ID in another label than the mark.
func EnqueueByLabel(host client.Client, kind, label string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		mark := metav1.ObjectMeta{Labels: map[string]string{tenant.Label: object.GetLabels()[label]}}
		return partOf(host, kind)(ctx, &metav1.PartialObjectMetadata{ObjectMeta: mark})
	})
}

// EnqueueLater is Enqueue for a kind whose updates may wait, so that many of them cause one reconcile.
func EnqueueLater(host client.Client, kind string, delay func(before, after client.Object) time.Duration) handler.EventHandler {
	now := Enqueue(host, kind)
	return handler.Funcs{
		CreateFunc: now.Create, DeleteFunc: now.Delete,
		UpdateFunc: func(ctx context.Context, update event.UpdateEvent, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) {
			for _, request := range partOf(host, kind)(ctx, update.ObjectNew) {
				queue.AddAfter(request, delay(update.ObjectOld, update.ObjectNew))
			}
		},
	}
}

func partOf(host client.Client, kind string) handler.MapFunc {
	return func(ctx context.Context, object client.Object) []reconcile.Request {
		cluster := clusterOf(ctx, host, object)
		if cluster == nil || partName(cluster, kind) == "" {
			return nil
		}
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: cluster.Namespace, Name: partName(cluster, kind)}}}
	}
}

func clusterOf(ctx context.Context, host client.Client, object client.Object) *clusterv1.Cluster {
	var part string
	switch typed := object.(type) {
	case *clusterv1.Cluster:
		return typed
	case *infrav1.NestedCluster:
		part = infrav1.NestedClusterKind
	case *controlplanev1.NestedControlPlane:
		part = controlplanev1.NestedControlPlaneKind
	}
	if part != "" && OwnerTenant(object).Name == "" {
		return comingOwner(ctx, host, object, part)
	}
	id, marked := object.GetLabels()[tenant.Label]
	if !marked {
		id = string(tenant.NewID(object.GetNamespace(), object.GetLabels()[clusterv1.ClusterNameLabel]))
	}
	var found clusterv1.ClusterList
	if err := host.List(ctx, &found, client.MatchingFields{tenantIndex: id}); err != nil || len(found.Items) == 0 {
		return nil
	}
	return &found.Items[0]
}

// EnqueueMembers maps an event on a Cluster, or on an object that is labelled with its name, to the objects of a list's kind
// that have that label.
func EnqueueMembers(host client.Client, kind client.ObjectList) handler.EventHandler {
	return enqueueListed(host, kind, func(cluster client.Object) []client.ListOption {
		members := client.MatchingLabels{clusterv1.ClusterNameLabel: cluster.GetLabels()[clusterv1.ClusterNameLabel]}
		if _, isCluster := cluster.(*clusterv1.Cluster); isCluster {
			members[clusterv1.ClusterNameLabel] = cluster.GetName()
		}
		return []client.ListOption{client.InNamespace(cluster.GetNamespace()), members}
	})
}

// EnqueueInside maps an event on a namespace to the objects of a list's kind in it.
func EnqueueInside(host client.Client, kind client.ObjectList) handler.EventHandler {
	return enqueueListed(host, kind, func(namespace client.Object) []client.ListOption {
		return []client.ListOption{client.InNamespace(namespace.GetName())}
	})
}

// EnqueueAll maps any event to every object of a list's kind.
func EnqueueAll(host client.Client, kind client.ObjectList) handler.EventHandler {
	return enqueueListed(host, kind, func(client.Object) []client.ListOption { return nil })
}

// EnqueueOne maps any event to the same request, for a controller that keeps one thing for the whole host.
var EnqueueOne = handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
	return make([]reconcile.Request, 1)
})

func enqueueListed(host client.Client, kind client.ObjectList, options func(client.Object) []client.ListOption) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, cause client.Object) (requests []reconcile.Request) {
		members := kind.DeepCopyObject().(client.ObjectList)
		if host.List(ctx, members, options(cause)...) == nil {
			_ = meta.EachListItem(members, func(member runtime.Object) error {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(member.(client.Object))})
				return nil
			})
		}
		return requests
	})
}

func onlyUsageChanged(before, after client.Object) bool {
	old, current := *before.(*infrav1.NestedCluster), *after.(*infrav1.NestedCluster)
	old.ResourceVersion, old.Status.Quota.Used = current.ResourceVersion, current.Status.Quota.Used
	return equality.Semantic.DeepEqual(old, current)
}

// IgnoreUsage drops the updates of a NestedCluster that change only its quota's use, as a busy tenant's do all the time.
var IgnoreUsage = builder.WithPredicates(predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
	return !onlyUsageChanged(update.ObjectOld, update.ObjectNew)
}})

// EnqueueInsideByLabel is EnqueueInside for an object that has the namespace's name in a label.
func EnqueueInsideByLabel(host client.Client, kind client.ObjectList, label string) handler.EventHandler {
	return enqueueListed(host, kind, func(object client.Object) []client.ListOption {
		return []client.ListOption{client.InNamespace(object.GetLabels()[label])}
	})
}
