package endpoint

import (
	"cmp"
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

// freePortAnnotation is on a load balancer whose port Nestling has chosen.
const freePortAnnotation = tenant.Domain + "/free-port"

// ensureBalancer returns the API's load balancer if that needs a Service of its own. The API's Service must keep port 443, and a
// load balancer takes every port of its Service. Nor does it become one later, since AWS's controller takes only a new Service.
func ensureBalancer(ctx context.Context, t parts.Tenant, publishNotReady bool) (*corev1.Service, error) {
	expose, own := t.Nested.Spec.Expose, &corev1.Service{ObjectMeta: t.Meta(tenant.Balancer)}
	if expose.Type != infrav1.ExposeLoadBalancer {
		return nil, t.Set.Remove(ctx, own)
	}
	api := &corev1.Service{ObjectMeta: t.Meta(tenant.APIServer)}
	hasAPI, apiErr := t.Set.Load(ctx, api)
	hasOwn, err := t.Set.Load(ctx, own)
	if err := errors.Join(apiErr, err); err != nil {
		return nil, err
	}
	port, balancing := cmp.Or(expose.Port, tenant.APIPort), api
	needsOwn := hasOwn || port != tenant.APIPort || hasAPI && api.Spec.Type != corev1.ServiceTypeLoadBalancer
	if needsOwn {
		balancing = own
	}
	needsFreePort := expose.Port == 0 && own.Annotations[freePortAnnotation] != ""
	if expose.Port == 0 && !needsFreePort && len(balancing.Status.LoadBalancer.Ingress) == 0 {
		needsFreePort, err = platform.BalancerPortTaken(ctx, t.Set.Host.Live, client.ObjectKeyFromObject(balancing), port)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case needsFreePort:
		return balanceOnFreePort(ctx, t, own, publishNotReady)
	case needsOwn:
		wanted := balancerService(t, port, publishNotReady)
		return wanted, t.Set.HeldBy(t.Cluster).Apply(ctx, wanted)
	}
	return nil, nil
}

// balanceOnFreePort uses the number of the Service's node port, which the host gives to no other.
func balanceOnFreePort(ctx context.Context, t parts.Tenant, current *corev1.Service, publishNotReady bool) (*corev1.Service, error) {
	held := t.Set.HeldBy(t.Cluster)
	if len(current.Spec.Ports) == 0 {
		current = balancerService(t, tenant.APIPort, publishNotReady)
		current.Spec.Type = corev1.ServiceTypeNodePort
		if err := held.Apply(ctx, current); err != nil {
			return nil, err
		}
	}
	free := cmp.Or(current.Spec.Ports[0].NodePort, current.Spec.Ports[0].Port)
	wanted := balancerService(t, free, publishNotReady)
	wanted.Spec.Ports[0].NodePort, wanted.Annotations[freePortAnnotation] = free, "true"
	return wanted, held.Apply(ctx, wanted)
}

func balancerService(t parts.Tenant, port int32, publishNotReady bool) *corev1.Service {
	service := workload.Service(t.Set, tenant.APIServer, workload.Port("https", port, tenant.APIServerPort))
	service.Name, service.Spec.Type = t.Meta(tenant.Balancer).Name, corev1.ServiceTypeLoadBalancer
	service.Spec.PublishNotReadyAddresses, service.Annotations = publishNotReady, map[string]string{}
	maps.Copy(service.Annotations, t.Nested.Spec.Expose.Annotations)
	return service
}
