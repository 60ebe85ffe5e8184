package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	// The host's own EndpointSlices are not in the manager's cache.
	recheckDetour = 500 * time.Millisecond
	// A workload that takes longer to start than this is more likely broken.
	longestVisitorDetour = 3 * time.Minute
)

// leadToActivator lets a request wake a tenant that sleeps for idleness, and ends that detour as the tenant comes back.
func (s *scope) leadToActivator(ctx context.Context) error {
	detour := activation.Detour{Cluster: s.Cluster, IsOver: !s.plane.SleepsUntilRequest()}
	switch {
	case detour.IsOver && !s.options.Activators.HasDetour(ctx, s.Cluster.ID()):
		return nil
	case detour.IsOver && s.plane.Status.Mode != controlplanev1.ModeRunning:
		return s.options.Activators.Lead(ctx, detour)
	}
	if detour.API = []corev1.Service{*s.service}; s.exposed != s.service {
		detour.API = append(detour.API, *s.exposed)
	}
	servers, err := workload.Pods(ctx, s.Set, tenant.APIServer)
	for _, pod := range servers {
		if detour.IsOver && workload.IsReady(&pod) {
			detour.APIServers = append(detour.APIServers, pod.Status.PodIP)
			s.pass.RequeueAt(time.Now().Add(recheckDetour))
		}
	}
	slices.Sort(detour.APIServers)
	if err == nil && (!detour.IsOver || time.Since(s.plane.Status.LastWakeTime.Time) < longestVisitorDetour) {
		detour.Visited, err = s.visitedServices(ctx)
	}
	return errors.Join(err, s.options.Activators.Lead(ctx, detour))
}

// visitedServices returns the tenant's host Services to which traffic from outside the tenant is led.
func (s *scope) visitedServices(ctx context.Context) (visited []corev1.Service, _ error) {
	namespaces, err := s.hostNamespaces(ctx, s.Host.Client)
	if err != nil {
		return nil, err
	}
	for name := range namespaces {
		exposures, err := s.exposedServices(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, exposed := range fence.ServicesOf(exposures) {
			var service corev1.Service
			if err := s.Host.Get(ctx, client.ObjectKey{Namespace: name, Name: exposed}, &service); err != nil {
				return nil, err
			}
			visited = append(visited, service)
		}
	}
	return visited, nil
}
