// Package network puts a tenant's fence on the host. It collects what package fence needs to build the NetworkPolicies, applies
// them, and removes those that are no longer wanted.
package network

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"nestling.example/nestling/internal/ondemand"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/manager/cluster/internal/hostnet"
)

// Planner works out fences.
type Planner struct {
	host *hostnet.Watcher
	// routes has the agents' copies of routes, and pods the labels and named ports of the tenants' pods.
	routes, pods *ondemand.Cache
}

// NewPlanner returns a planner that lasts as long as the context.
func NewPlanner(ctx context.Context, manager ctrl.Manager, host *hostnet.Watcher, routes *ondemand.Cache) Planner {
	return Planner{host: host, routes: routes, pods: ondemand.New(ctx, manager, hostnet.OnlyNamedPorts)}
}

// Watch has a controller follow the tenants' routes, and those of their pods that have named ports.
func (p Planner) Watch(controller *builder.Builder, enqueue handler.EventHandler) {
	ifPortsAreNamed := func(ctx context.Context, change event.GenericEvent, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) {
		if len(platform.NamedPorts(change.Object.(*corev1.Pod))) > 0 {
			enqueue.Generic(ctx, change, queue)
		}
	}
	controller.WatchesRawSource(p.routes.Source(enqueue)).WatchesRawSource(p.pods.Source(handler.Funcs{GenericFunc: ifPortsAreNamed}))
}
