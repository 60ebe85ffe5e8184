package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func (s *scope) ensureEndpoint(ctx context.Context) error {
	if s.nested.Spec.Expose.Type != infrav1.ExposeGateway {
		current := s.apiService("", nil)
		if _, err := s.Load(ctx, current); err != nil {
			return err
		}
		if err := s.removeRoute(ctx, current); err != nil {
			return err
		}
	}
	balancer, err := s.ensureBalancer(ctx)
	if err != nil {
		return err
	}
	// Running pods know the API by its IP, so its Service outlasts the NestedCluster, and gets the same one again if it can.
	service, held := s.apiService(s.nested.Status.APIServerIP, balancer), s.HeldBy(s.cluster)
	err = held.Apply(ctx, service)
	if apierrors.IsInvalid(err) {
		service = s.apiService("", balancer)
		err = held.Apply(ctx, service)
	}
	if err != nil {
		return err
	}
	s.service, s.exposed, s.nested.Status.APIServerIP = service, cmp.Or(balancer, service), service.Spec.ClusterIP
	api := []corev1.Service{*service}
	if balancer != nil {
		api = append(api, *balancer)
	}
	recheckAt, slicesErr := s.options.ActivatorSlices.Ensure(ctx, s.Set, s.plane, api, s.visited)
	s.pass.RequeueAt(recheckAt)
	planned, err := s.planFence(ctx)
	if err != nil {
		return fmt.Errorf("learn the host's addresses: %w", err)
	}
	// The control plane waits for the endpoint, and so never runs without its fence.
	if err := s.applyPolicies(ctx, planned.ControlPlane()); err != nil {
		return err
	}
	s.fence = &planned
	if err := s.defaultEndpoint(ctx); err != nil {
		return err
	}
	s.nested.Status.Initialization.Provisioned = new(true)
	if slicesErr != nil {
		return fmt.Errorf("lead its Services to the activator: %w", slicesErr)
	}
	return nil
}

func (s *scope) apiService(ip string, balancer *corev1.Service) *corev1.Service {
	service := workload.Service(s.Set, tenant.APIServer, workload.Port("https", tenant.APIPort, tenant.APIServerPort))
	service.Spec.ClusterIP, service.Spec.Type = ip, corev1.ServiceTypeClusterIP
	// On the first start, the agent and the controller manager learn that the API is ready before the kubelet does.
	service.Spec.PublishNotReadyAddresses = !ptr.Deref(s.plane.Status.Initialization.ControlPlaneInitialized, false)
	if balancer != nil {
		return service
	}
	switch expose := s.nested.Spec.Expose; expose.Type {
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

// defaultEndpoint is the only write of a controller to a spec. Cluster API's contract asks for it.
func (s *scope) defaultEndpoint(ctx context.Context) error {
	if s.nested.Spec.ControlPlaneEndpoint.IsValid() {
		return nil
	}
	endpoint := s.cluster.Spec.ControlPlaneEndpoint
	switch exposed := s.nested.Status.ExternalEndpoints; {
	case s.nested.IsDedicated() && len(exposed) == 0:
		return report.Waiting("WaitingForEndpoint", "waiting for the address that the nodes will dial: %s",
			conditions.GetMessage(s.nested, infrav1.ExposedCondition))
	case s.nested.IsDedicated():
		endpoint = exposed[0]
	case !endpoint.IsValid():
		endpoint = clusterv1.APIEndpoint{Host: s.Cluster.ServiceHost(tenant.APIServer), Port: tenant.APIPort}
	}
	// The answer would overwrite the status gathered so far, so the patch goes to a copy.
	changed := s.nested.DeepCopy()
	changed.Spec.ControlPlaneEndpoint = endpoint
	if err := s.Host.Patch(ctx, changed, client.MergeFrom(s.nested)); err != nil {
		return fmt.Errorf("set spec.controlPlaneEndpoint: %w", err)
	}
	return nil
}
