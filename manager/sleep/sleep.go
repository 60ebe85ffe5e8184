// Package sleep owns what a sleeping tenant needs: what counts as use (activity.go), the EndpointSlices and routes that lead to
// the activator (slices.go, table.go), and the requests that wake it (requests.go, wake.go). Package expiry, below it, deletes
// clusters. When a tenant sleeps is decided in controlplane/internal/plan/sleep.go. A route here is an activation.Route, which gives
// a tenant two of the activator's ports, and not a route of the Gateway API.
//
// A wake goes this way. A connection reaches the activator through one of the ActivatorSlices. The activator notes it in a
// ConfigMap, and the controller here turns the note into the NestedControlPlane's wake annotation. The plan counts that as use
// and starts the control plane. ActivatorSlices.Ensure then adds the API servers that serve to the route, and the activator joins the
// connection to one. Each slice is removed once its Service has a ready pod again.
package sleep

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
)

// Register adds the controller that passes the activator's requests on. It returns what the controllers of
// NestedControlPlanes and NestedClusters use.
func Register(ctx context.Context, manager ctrl.Manager, host *owned.Host) (*Activators, *ActivatorSlices, error) {
	activators, err := newActivators(ctx, manager, host.OwnNamespace)
	if err != nil {
		return nil, nil, err
	}
	routes := &table{host: host}
	isActivators := predicate.NewPredicateFuncs(func(object client.Object) bool {
		name := object.GetName()
		return object.GetNamespace() == host.OwnNamespace && (name == activation.Name || name == activation.RequestsName)
	})
	err = ctrl.NewControllerManagedBy(manager).Named("activation").
		WatchesRawSource(source.Kind(manager.GetCache(), client.Object(&corev1.ConfigMap{}), clusters.EnqueueOne, isActivators)).
		WatchesRawSource(source.Kind(activators.cache, client.Object(&corev1.Pod{}), clusters.EnqueueOne)).
		Complete(requests{host, activators, routes})
	return activators, &ActivatorSlices{host, activators, routes}, err
}
