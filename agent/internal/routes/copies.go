package routes

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const backendIndex = "backend"

type statusAPI[T objects.Object] interface {
	UpdateStatus(context.Context, T, metav1.UpdateOptions) (T, error)
}

type routeClient[T objects.Object, L runtime.Object] interface {
	kinds.Client[T, L]
	statusAPI[T]
}

// copies keeps those of one kind of route.
type copies[T objects.Object] struct {
	*Controller
	kind   *kinds.Kind[T]
	status func(namespace string) statusAPI[T]
}

func start[T objects.Object, L runtime.Object, C routeClient[T, L]](
	c *Controller, name string, create newInformer, inTenant, onHost func(string) C,
) {
	r := &copies[T]{Controller: c, status: func(namespace string) statusAPI[T] { return inTenant(namespace) }}
	r.kind = kinds.New(c.Shared, inTenant, onHost, kinds.Options[T]{
		Name: name, Informer: c.inform(name, create), Usage: translate.CustomUsage[T], Optional: true,
	})
	copied := copier.Start(c.Shared, copier.Rules[T]{Queue: strings.ToLower(name) + "s", Kind: r.kind, Translate: r.copyOf, Same: same[T]})
	// The copier passes up only a copy's status, and a route also needs to hear of a refusal, and of a parent that has gone.
	changed := c.Queues.New(strings.ToLower(name)+"-status", 1, r.syncStatus)
	r.kind.OnSource(changed.AddObject)
	r.kind.OnHost.OnChange(func(hostNS *hostcache.Namespace, host T) { changed.Add(hostNS.Key(host.GetName())) })
	r.kind.InTenant.Index(backendIndex, func(source T) (names []string) {
		for _, backend := range translate.RouteBackends(source) {
			names = append(names, backend.String())
		}
		return names
	})
	c.services.OnChange(func(service *corev1.Service) {
		for _, source := range r.kind.InTenant.By(backendIndex, client.ObjectKeyFromObject(service).String()) {
			copied.AddObject(source)
			changed.AddObject(source)
		}
	})
}

func same[T objects.Object](wanted, host T) bool {
	return equality.Semantic.DeepEqual(tenant.RouteOf(wanted).Spec, tenant.RouteOf(host).Spec)
}

func (r *copies[T]) copyOf(_ *hostcache.Namespace, source, host T) (none T, _ error) {
	wanted := source.DeepCopyObject().(T)
	isForHost, err := r.Route(wanted)
	dropped := r.DroppedFromBackends(source, r.services.Get)
	switch err = cmp.Or(err, dropped); {
	case !isForHost:
		return none, nil
	case err != nil && host != none && (dropped != nil || !r.KeepsServing(source, host)):
		return none, nil //nolint:nilerr // Once it is gone, the refusal is reported.
	case err != nil:
		return none, syncerror.Refused(err)
	}
	r.WarnOfDropped(source, wanted, "a route's never do")
	if host != none {
		wanted.SetFinalizers(host.GetFinalizers())
	}
	return wanted, nil
}

func (r *copies[T]) syncStatus(ctx context.Context, name queue.Key) error {
	var (
		none T
		host *tenant.Route
	)
	source := r.kind.InTenant.Get(name.Namespace, name.Name)
	if source == none || r.HostNamespaces.Get(name.Namespace) == nil {
		return nil
	}
	wanted := source.DeepCopyObject().(T)
	isForHost, refusal := r.Route(wanted)
	if refusal == nil {
		refusal = r.DroppedFromBackends(source, r.services.Get)
	}
	if copied := r.kind.CopyOf(source); copied != none && isForHost && refusal == nil {
		if !same(wanted, copied) {
			return nil // The copy's status is about another spec.
		}
		host = new(tenant.RouteOf(copied))
	}
	route := tenant.RouteOf(source)
	parents := r.RouteParents(route, host, refusal, metav1.Now().Rfc3339Copy())
	if !isForHost && len(parents) == 0 {
		r.warnOfMissingGateways(ctx, source)
	}
	return setParents(ctx, r.status(name.Namespace), source, parents)
}

func (r *copies[T]) warnOfMissingGateways(ctx context.Context, source T) {
	for i, parent := range tenant.RouteOf(source).ParentRefs {
		named := translate.GatewayOf(source.GetNamespace(), parent)
		if _, err := r.tenant.Gateways(named.Namespace).Get(ctx, named.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			r.Recorder.Eventf(source, corev1.EventTypeWarning, "NoGateway",
				"spec.parentRefs[%d]: there is no Gateway %s; the host offers %s", i, named, r.Limits.Gateways)
		}
	}
}

func setParents[T objects.Object](ctx context.Context, api statusAPI[T], source T, parents []gatewayv1.RouteParentStatus) (err error) {
	// Another controller may put its entries in any order.
	current := tenant.RouteOf(source).Status.Parents
	isNew := func(entry gatewayv1.RouteParentStatus) bool {
		return !slices.ContainsFunc(current, func(has gatewayv1.RouteParentStatus) bool { return equality.Semantic.DeepEqual(has, entry) })
	}
	if len(parents) != len(current) || slices.ContainsFunc(parents, isNew) {
		updated := source.DeepCopyObject().(T)
		tenant.RouteOf(updated).Status.Parents = parents
		_, err = api.UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	}
	return err
}
