package routes

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayclient "sigs.k8s.io/gateway-api/pkg/client/clientset/versioned"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/crds"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const backendIndex = "backend"

type routeClient[T objects.Object, L runtime.Object] interface {
	kinds.Client[T, L]
	objects.StatusAPI[T]
}

type newInformer = func(gatewayclient.Interface, string, time.Duration, cache.Indexers) cache.SharedIndexInformer

// rules has the copier's rules for one kind of route.
type rules[T objects.Object] struct {
	shared       *kinds.Shared
	services     objects.View[*corev1.Service]
	tenant       gatewayclient.Interface
	tenantStatus func(namespace string) objects.StatusAPI[T]
}

// routePart returns the part for one kind of route. Its ID is the kind's plural name.
func routePart[T objects.Object, L runtime.Object, C routeClient[T, L]](
	c Controller, name string, create newInformer, inTenant, onHost func(string) C,
) kinds.Part {
	plural := strings.ToLower(name) + "s"
	return kinds.Part{ID: plural, Start: func(shared *kinds.Shared) func(context.Context) {
		informer := crds.Inform(create, c.Tenant, kindNamed(name))
		kind := kinds.New(shared, inTenant, onHost, kinds.Options[T]{
			Name: name, Informer: informer, Usage: translate.CustomUsage[T], Optional: true,
		})
		r := rules[T]{shared: shared, services: c.Core.Services.InTenant, tenant: c.Tenant}
		r.tenantStatus = func(namespace string) objects.StatusAPI[T] { return inTenant(namespace) }
		changed := copier.Start(shared, copier.Rules[T]{Queue: plural, Kind: kind, Translate: r.translate, Same: same[T], PassUp: r.passUp})
		kind.InTenant.Index(backendIndex, func(source T) (names []string) {
			for _, backend := range backendsOf(source) {
				names = append(names, backend.String())
			}
			return names
		})
		shared.OnStop(r.services.OnChange(func(service *corev1.Service) {
			queue.AddAll(changed, kind.InTenant.By(backendIndex, client.ObjectKeyFromObject(service).String()))
		}))
		shared.OnStop(c.Copies.kinds.Add(func(hostNS *hostcache.Namespace) (routes []tenant.Route) {
			for _, host := range kind.OnHost.All(hostNS) {
				routes = append(routes, tenant.RouteOf(host))
			}
			return routes
		}))
		return c.offer(shared, plural, informer)
	}}
}

func same[T objects.Object](wanted, host T) bool {
	return equality.Semantic.DeepEqual(tenant.RouteOf(wanted).Spec, tenant.RouteOf(host).Spec)
}

func (r rules[T]) translate(pair copier.Pair[T]) (none T, _ error) {
	wanted := pair.Source.DeepCopyObject().(T)
	isForHost, err := toHost(pair.Settings, wanted)
	dropped := droppedFromBackends(pair.Settings, pair.Source, r.services.Get)
	if err == nil {
		err = dropped
	}
	switch {
	case !isForHost:
		return none, nil
	case err != nil && pair.Copy != none && (dropped != nil || !keepsServing(pair.Settings.Limits.Gateways, pair.Source, pair.Copy)):
		return none, copier.Withdrawn(syncerror.Refused(err))
	case err != nil:
		return none, syncerror.Refused(err)
	}
	r.shared.WarnOfDropped(pair.Source, wanted, "a route's never do")
	if pair.Copy != none {
		wanted.SetFinalizers(pair.Copy.GetFinalizers())
	}
	return wanted, nil
}

func (r rules[T]) passUp(ctx context.Context, pair copier.Pair[T], _ error) error {
	var (
		none T
		host *tenant.Route
	)
	if pair.IsCurrent {
		host = new(tenant.RouteOf(pair.Copy))
	} else if pair.Wanted != none && pair.Copy != none {
		return nil // The copy's status is about another spec.
	}
	source := tenant.RouteOf(pair.Source)
	parents := tenantParents(pair.Settings, source, host, pair.Refusal, metav1.NewTime(r.shared.Clock.Now()).Rfc3339Copy())
	if isForHost := pair.Wanted != none || pair.Refusal != nil; !isForHost && len(parents) == 0 {
		r.warnOfMissingGateways(ctx, pair.Source, pair.Settings.Limits.Gateways)
	}
	return setParents(ctx, r.tenantStatus(source.Namespace), pair.Source, parents)
}

func (r rules[T]) warnOfMissingGateways(ctx context.Context, source T, offered tenant.Allowed) {
	for i, parent := range tenant.RouteOf(source).ParentRefs {
		named := gatewayOf(source.GetNamespace(), parent)
		if _, err := r.tenant.GatewayV1().Gateways(named.Namespace).Get(ctx, named.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			r.shared.Recorder.Eventf(source, corev1.EventTypeWarning, "NoGateway",
				"spec.parentRefs[%d]: there is no Gateway %s; the host offers %s", i, named, offered)
		}
	}
}
