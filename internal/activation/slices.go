package activation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const (
	// sleeperLabel has the tenant's ID. With the usual mark, its agent would take the EndpointSlice for a copy.
	sleeperLabel = tenant.Domain + "/sleeping-tenant"
	// sinceAnnotation says since when an EndpointSlice has led to an activator without a break.
	sinceAnnotation = tenant.Domain + "/leads-since"
)

func sleeperOf(slice client.Object) []string { return []string{slice.GetLabels()[sleeperLabel]} }

// Detour is what of one tenant leads to the activator.
type Detour struct {
	Cluster tenant.Cluster
	// API has the Services of its API, and Visited those of its workloads that are reached from outside.
	API, Visited []corev1.Service
	// IsOver is set once it is waking. Each Service then keeps its detour until a pod of its own is ready.
	IsOver     bool
	APIServers []string
}

func (a *Activators) slicesOf(ctx context.Context, id tenant.ID) ([]discoveryv1.EndpointSlice, error) {
	var found discoveryv1.EndpointSliceList
	err := a.cache.List(ctx, &found, client.MatchingFields{sleeperLabel: string(id)})
	return found.Items, err
}

// HasDetour reports whether any of a tenant's Services leads to the activator.
func (a *Activators) HasDetour(ctx context.Context, id tenant.ID) bool {
	existing, err := a.slicesOf(ctx, id)
	return len(existing) > 0 || err != nil
}

// Lead gives each of the Services a second EndpointSlice, and removes the tenant's others.
func (a *Activators) Lead(ctx context.Context, detour Detour) error {
	existing, existingErr := a.slicesOf(ctx, detour.Cluster.ID())
	activators, err := a.ready(ctx)
	var route Route
	if err = errors.Join(existingErr, err); err == nil && len(detour.API)+len(detour.Visited) > 0 {
		route, err = a.route(ctx, detour.Cluster, detour.APIServers)
	}
	if err != nil {
		return err
	}
	for i, service := range slices.Concat(detour.API, detour.Visited) {
		port := route.Port
		if i >= len(detour.API) {
			port = route.VisitorPort()
		}
		wanted := sliceFor(service, route.Cluster.ID(), port, activators)
		found := slices.IndexFunc(existing, func(slice discoveryv1.EndpointSlice) bool {
			return slice.Namespace == wanted.Namespace && slice.Name == wanted.Name
		})
		switch {
		case found < 0 && !detour.IsOver:
			err = errors.Join(err, client.IgnoreAlreadyExists(a.host.Create(ctx, wanted)))
		case found >= 0 && (!detour.IsOver || len(detour.APIServers) == 0 || !a.hasOwnEndpoint(ctx, service)):
			err = errors.Join(err, a.update(ctx, existing[found], wanted))
			existing = slices.Delete(existing, found, found+1)
		}
	}
	for _, unwanted := range existing {
		err = errors.Join(err, client.IgnoreNotFound(a.host.Delete(ctx, &unwanted, client.Preconditions{UID: &unwanted.UID})))
	}
	return err
}

func (a *Activators) update(ctx context.Context, current discoveryv1.EndpointSlice, wanted *discoveryv1.EndpointSlice) error {
	if equality.Semantic.DeepEqual(current.Endpoints, wanted.Endpoints) && equality.Semantic.DeepEqual(current.Ports, wanted.Ports) {
		return nil
	}
	if wanted.ResourceVersion = current.ResourceVersion; len(among(current.Endpoints, wanted.Endpoints)) > 0 {
		wanted.Annotations = current.Annotations
	}
	return a.host.Update(ctx, wanted)
}

// among returns the endpoints whose pods are among the others' too.
func among(endpoints, others []discoveryv1.Endpoint) []discoveryv1.Endpoint {
	return slices.DeleteFunc(slices.Clone(endpoints), func(endpoint discoveryv1.Endpoint) bool {
		return !slices.ContainsFunc(others, func(other discoveryv1.Endpoint) bool {
			return equality.Semantic.DeepEqual(endpoint.TargetRef, other.TargetRef)
		})
	})
}

// living returns a tenant's EndpointSlices, and for each its endpoints that are ready activators.
func (a *Activators) living(ctx context.Context, id tenant.ID) ([]discoveryv1.EndpointSlice, [][]discoveryv1.Endpoint, error) {
	var alive [][]discoveryv1.Endpoint
	existing, existingErr := a.slicesOf(ctx, id)
	activators, err := a.ready(ctx)
	for _, slice := range existing {
		alive = append(alive, among(slice.Endpoints, endpointsOf(activators, slice.AddressType)))
	}
	return existing, alive, errors.Join(existingErr, err)
}

// DropGone is for a paused tenant. The address of an activator that has gone may become anybody's.
func (a *Activators) DropGone(ctx context.Context, id tenant.ID) error {
	existing, alive, err := a.living(ctx, id)
	for i := range existing {
		if err == nil && len(alive[i]) < len(existing[i].Endpoints) {
			existing[i].Endpoints = alive[i]
			err = a.host.Update(ctx, &existing[i])
		}
	}
	return err
}

// ListeningSince returns since when every request to a sleeping tenant has reached an activator. It needs this many EndpointSlices.
func (a *Activators) ListeningSince(ctx context.Context, id tenant.ID, least int) (since time.Time, _ error) {
	existing, alive, err := a.living(ctx, id)
	isDead := func(ready []discoveryv1.Endpoint) bool { return len(ready) == 0 }
	if err != nil || len(existing) < least || slices.ContainsFunc(alive, isDead) {
		return since, cmp.Or(err, report.Stalled("NoActivator", "not all of its Services lead to an activator, so a use would go unseen"))
	}
	since = a.readySince(ctx)
	for _, slice := range existing {
		if stamp, _ := time.Parse(time.RFC3339, slice.Annotations[sinceAnnotation]); stamp.After(since) {
			since = stamp
		}
	}
	return since, nil
}

// hasOwnEndpoint goes by what the nodes go by, so that the Service is never without one.
func (a *Activators) hasOwnEndpoint(ctx context.Context, service corev1.Service) bool {
	var all discoveryv1.EndpointSliceList
	ofService := client.MatchingLabels{discoveryv1.LabelServiceName: service.Name}
	_ = a.host.Live.List(ctx, &all, client.InNamespace(service.Namespace), ofService) // After an error, the detour lasts.
	isReady := func(endpoint discoveryv1.Endpoint) bool { return ptr.Deref(endpoint.Conditions.Ready, true) }
	return slices.ContainsFunc(all.Items, func(slice discoveryv1.EndpointSlice) bool {
		return slice.Labels[discoveryv1.LabelManagedBy] != Name && slices.ContainsFunc(slice.Endpoints, isReady)
	})
}

func sliceFor(service corev1.Service, id tenant.ID, port int32, activators []corev1.Pod) *discoveryv1.EndpointSlice {
	slice := &discoveryv1.EndpointSlice{AddressType: discoveryv1.AddressTypeIPv4, ObjectMeta: metav1.ObjectMeta{
		// ingress-nginx skips one whose name does not begin with its Service's.
		Namespace: service.Namespace, Name: service.Name + "-" + Name + "-" + tenant.Hash(string(service.UID)),
		Labels: map[string]string{
			discoveryv1.LabelServiceName: service.Name, discoveryv1.LabelManagedBy: Name, sleeperLabel: string(id),
		},
		Annotations:     map[string]string{sinceAnnotation: time.Now().UTC().Format(time.RFC3339)},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}},
	}}
	if slices.Index(service.Spec.IPFamilies, corev1.IPv6Protocol) == 0 {
		slice.AddressType = discoveryv1.AddressTypeIPv6
	}
	for _, offered := range service.Spec.Ports {
		if offered.Protocol == corev1.ProtocolTCP {
			slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: &offered.Name, Protocol: &offered.Protocol, Port: &port})
		}
	}
	slice.Endpoints = endpointsOf(activators, slice.AddressType)
	return slice
}

func endpointsOf(activators []corev1.Pod, family discoveryv1.AddressType) (endpoints []discoveryv1.Endpoint) {
	for _, pod := range activators {
		for _, given := range pod.Status.PodIPs {
			if netutils.IsIPv6String(given.IP) == (family == discoveryv1.AddressTypeIPv6) {
				endpoints = append(endpoints, discoveryv1.Endpoint{
					Addresses: []string{given.IP}, NodeName: &pod.Spec.NodeName,
					Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
					TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
				})
			}
		}
	}
	slices.SortFunc(endpoints, func(a, b discoveryv1.Endpoint) int { return slices.Compare(a.Addresses, b.Addresses) })
	return endpoints
}
