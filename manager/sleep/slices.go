package sleep

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

const (
	// The host's own EndpointSlices are not in the manager's cache, so a waking tenant's are polled.
	recheckWaking = 500 * time.Millisecond
	// A workload that takes longer to start than this is more likely broken, and its visitors should see that.
	longestWorkloadStart = 3 * time.Minute
)

// ActivatorSlices gives each Service of a sleeping tenant a second EndpointSlice, which leads to the activator.
// It is a step of the NestedCluster's controller, so that the slices are written before that has the agent stop the pods.
type ActivatorSlices struct {
	host       *owned.Host
	activators *Activators
	table      *table
}

// Visited has the host Services through which a tenant's workloads are reached from outside.
type Visited struct {
	Services []corev1.Service
	// Unknown is why they could not be read.
	Unknown error
}

// NeedsVisited reports whether Visited matters now. If not, it may be left empty.
func NeedsVisited(nested *infrav1.NestedCluster, plane *controlplanev1.NestedControlPlane, now time.Time) bool {
	return nested.Spec.Lifecycle.DeleteAfterIdleSeconds > 0 || takesVisitors(plane, now)
}

// takesVisitors reports whether the activator may answer a tenant's visitors.
func takesVisitors(plane *controlplanev1.NestedControlPlane, now time.Time) bool {
	return plane.SleepsUntilRequest() || now.Sub(plane.Status.LastWakeTime.Time) < longestWorkloadStart
}

// Watch enqueues every NestedCluster when an activator changes, and one when a slice of its own does.
func (s *ActivatorSlices) Watch(controller *ctrl.Builder) {
	all := clusters.EnqueueAll(s.host, &infrav1.NestedClusterList{})
	one := clusters.EnqueueByLabel(s.host, infrav1.NestedClusterKind, sleeperLabel)
	isActivator := predicate.NewPredicateFuncs(s.activators.isActivator)
	controller.WatchesRawSource(source.Kind(s.activators.cache, client.Object(&corev1.Pod{}), all, isActivator)).
		WatchesRawSource(source.Kind(s.activators.cache, client.Object(&discoveryv1.EndpointSlice{}), one))
}

// Ensure leads the API's Services and the visited ones to the activator while the tenant sleeps until a request comes.
// As it wakes, the activator joins its callers to the apiServers, and each Service keeps its slice until it has an endpoint of its own.
// The time, if not zero, is when to call again.
func (s *ActivatorSlices) Ensure(
	ctx context.Context, set owned.Set, plane *controlplanev1.NestedControlPlane,
	api []corev1.Service, apiServers []string, visited Visited,
) (recheckAt time.Time, _ error) {
	existing, activators, err := s.observe(ctx, set.Cluster.ID())
	if err != nil {
		return time.Time{}, err
	}
	now, isAsleep := s.host.Clock.Now(), plane.SleepsUntilRequest()
	isWaking := plane.Status.Mode == controlplanev1.ModeRunning && len(existing) > 0
	if !isAsleep && !isWaking {
		return time.Time{}, s.write(ctx, existing, nil)
	}
	if !isWaking {
		apiServers = nil
	}
	if len(apiServers) > 0 {
		recheckAt = now.Add(recheckWaking)
	}
	route, err := s.table.route(ctx, set.Cluster, apiServers)
	if err != nil {
		return recheckAt, err
	}
	if !takesVisitors(plane, now) {
		visited = Visited{}
	}
	if plane.Status.Stopping == controlplanev1.StoppingPods {
		api = nil // The pods' preStop hooks may need the API server, which still serves.
	}
	wanted := slicesFor(route, api, visited.Services, activators, now)
	if visited.Unknown != nil {
		isOfAPI := func(slice discoveryv1.EndpointSlice) bool { return slice.Namespace == set.Cluster.Namespace }
		wanted = append(wanted, withActivators(slices.DeleteFunc(slices.Clone(existing), isOfAPI), activators, now)...)
	}
	if isWaking {
		wanted = slices.DeleteFunc(wanted, func(slice discoveryv1.EndpointSlice) bool {
			return indexOf(existing, slice) < 0 || len(apiServers) > 0 && s.hasOwnEndpoint(ctx, slice)
		})
	}
	return recheckAt, errors.Join(visited.Unknown, s.write(ctx, existing, wanted))
}

// Refresh is all that is done for a paused tenant. The address of an activator or an API server that has gone may become anybody's.
func (s *ActivatorSlices) Refresh(ctx context.Context, set owned.Set, apiServers []string) error {
	existing, activators, err := s.observe(ctx, set.Cluster.ID())
	if err != nil || len(existing) == 0 {
		return err
	}
	if _, err := s.table.route(ctx, set.Cluster, apiServers); err != nil {
		return err
	}
	return s.write(ctx, existing, withActivators(existing, activators, s.host.Clock.Now()))
}

// ListeningSince returns since when every request to a sleeping tenant's API, and to the visited Services, has reached an activator.
func (s *ActivatorSlices) ListeningSince(ctx context.Context, cluster tenant.Cluster, visited Visited) (time.Time, error) {
	existing, activators, err := s.observe(ctx, cluster.ID())
	if err != nil {
		return time.Time{}, err
	}
	needed := []client.ObjectKey{{Namespace: cluster.Namespace, Name: cluster.ObjectName(tenant.APIServer)}}
	for _, service := range visited.Services {
		needed = append(needed, client.ObjectKeyFromObject(&service))
	}
	return listeningSince(existing, activators, needed)
}

func (s *ActivatorSlices) observe(ctx context.Context, id tenant.ID) ([]discoveryv1.EndpointSlice, []corev1.Pod, error) {
	existing, existingErr := s.activators.slicesOf(ctx, id)
	activators, err := s.activators.answering(ctx)
	return existing, activators, errors.Join(existingErr, err)
}

// write creates or updates the wanted slices, and deletes the others.
func (s *ActivatorSlices) write(ctx context.Context, existing, wanted []discoveryv1.EndpointSlice) (err error) {
	for _, slice := range wanted {
		if i := indexOf(existing, slice); i < 0 {
			err = errors.Join(err, client.IgnoreAlreadyExists(s.host.Create(ctx, &slice)))
		} else if next, isChanged := updated(existing[i], slice); isChanged {
			err = errors.Join(err, s.host.Update(ctx, &next))
		}
	}
	for _, slice := range existing {
		if indexOf(wanted, slice) < 0 {
			err = errors.Join(err, client.IgnoreNotFound(s.host.Delete(ctx, &slice, client.Preconditions{UID: &slice.UID})))
		}
	}
	return err
}

// hasOwnEndpoint reads the other slices of this one's Service. Nodes route by those, so the Service is never without an endpoint.
func (s *ActivatorSlices) hasOwnEndpoint(ctx context.Context, ours discoveryv1.EndpointSlice) bool {
	var all discoveryv1.EndpointSliceList
	ofService := client.MatchingLabels{discoveryv1.LabelServiceName: ours.Labels[discoveryv1.LabelServiceName]}
	_ = s.host.Live.List(ctx, &all, client.InNamespace(ours.Namespace), ofService) // After an error, our slice stays.
	isReady := func(endpoint discoveryv1.Endpoint) bool { return ptr.Deref(endpoint.Conditions.Ready, true) }
	return slices.ContainsFunc(all.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slice.Labels[discoveryv1.LabelManagedBy] != activation.Name && slices.ContainsFunc(slice.Endpoints, isReady)
	})
}
