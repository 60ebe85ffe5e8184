// Package endpoint gives a tenant's API its Services, and finds the addresses under which it is reached from outside the host.
package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

// ErrNotReady is why the steps that need the endpoint wait.
var ErrNotReady = report.Waiting("WaitingForEndpoint", "waiting for the endpoint")

// Services lead to a tenant's API.
type Services struct {
	// API is the one that pods dial. Exposed is the one that the outside dials, and may be the same.
	API, Exposed *corev1.Service
}

// Ensure applies the API's Services, which lead to pods that are not ready too if publishNotReady is set. It returns nil if that fails.
func Ensure(ctx context.Context, t parts.Tenant, publishNotReady bool) (*Services, error) {
	if t.Nested.Spec.Expose.Type != infrav1.ExposeGateway {
		if err := removeRoute(ctx, t); err != nil {
			return nil, err
		}
	}
	balancer, err := ensureBalancer(ctx, t, publishNotReady)
	if err != nil {
		return nil, err
	}
	// Running pods know the API by its IP, so its Service outlasts the NestedCluster, and gets the same IP again if it can.
	service, held := apiService(t, t.Nested.Status.APIServerIP, balancer != nil, publishNotReady), t.Set.HeldBy(t.Cluster)
	err = held.Apply(ctx, service)
	if apierrors.IsInvalid(err) {
		service = apiService(t, "", balancer != nil, publishNotReady)
		err = held.Apply(ctx, service)
	}
	if err != nil {
		return nil, err
	}
	return &Services{API: service, Exposed: cmp.Or(balancer, service)}, nil
}

// Publish sets only publishNotReady on the Services that exist. It is for a paused tenant, whose pods still come and go.
func Publish(ctx context.Context, t parts.Tenant, publishNotReady bool) error {
	set := func(service client.Object) { service.(*corev1.Service).Spec.PublishNotReadyAddresses = publishNotReady }
	return t.Set.Edit(ctx, set, &corev1.Service{ObjectMeta: t.Meta(tenant.APIServer)}, &corev1.Service{ObjectMeta: t.Meta(tenant.Balancer)})
}

// FindIP returns the IP of the API's Service, or nothing if the tenant has never had one on this host.
func FindIP(ctx context.Context, t parts.Tenant) (string, error) {
	if known := t.Nested.Status.APIServerIP; known != "" {
		return known, nil
	}
	service := &corev1.Service{ObjectMeta: t.Meta(tenant.APIServer)}
	if found, err := t.Set.Load(ctx, service); !found {
		return "", err
	}
	return service.Spec.ClusterIP, nil
}

func apiService(t parts.Tenant, ip string, hasBalancer, publishNotReady bool) *corev1.Service {
	service := workload.Service(t.Set, tenant.APIServer, workload.Port("https", tenant.APIPort, tenant.APIServerPort))
	service.Spec.ClusterIP, service.Spec.Type = ip, corev1.ServiceTypeClusterIP
	service.Spec.PublishNotReadyAddresses = publishNotReady
	if hasBalancer {
		return service
	}
	switch expose := t.Nested.Spec.Expose; expose.Type {
	case infrav1.ExposeGateway:
		service.Annotations = map[string]string{routedAnnotation: "true"}
	case infrav1.ExposeNodePort, infrav1.ExposeLoadBalancer:
		service.Spec.Type = corev1.ServiceType(expose.Type)
		fallthrough
	default:
		service.Annotations = maps.Clone(expose.Annotations)
	}
	return service
}

// FillInSpec sets spec.controlPlaneEndpoint if it is empty. Cluster API's contract asks for this, and no controller writes any
// other field of a spec.
func FillInSpec(ctx context.Context, t parts.Tenant) error {
	if t.Nested.Spec.ControlPlaneEndpoint.IsValid() {
		return nil
	}
	endpoint := t.Cluster.Spec.ControlPlaneEndpoint
	switch exposed := t.Nested.Status.ExternalEndpoints; {
	case t.Nested.IsDedicated() && len(exposed) == 0:
		return report.Waiting("WaitingForEndpoint", "waiting for the address that the nodes will dial: %s",
			conditions.GetMessage(t.Nested, infrav1.ExposedCondition))
	case t.Nested.IsDedicated():
		endpoint = exposed[0]
	case !endpoint.IsValid():
		endpoint = clusterv1.APIEndpoint{Host: t.Set.Cluster.ServiceHost(tenant.APIServer), Port: tenant.APIPort}
	}
	// The answer would overwrite the status gathered so far, so the patch goes to a copy.
	changed := t.Nested.DeepCopy()
	if err := patch.Edit(ctx, t.Set.Host, changed, func() { changed.Spec.ControlPlaneEndpoint = endpoint }); err != nil {
		return fmt.Errorf("set spec.controlPlaneEndpoint: %w", err)
	}
	return nil
}
