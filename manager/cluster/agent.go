package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/statesecret"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func (s *scope) ensureAgent(ctx context.Context) error {
	stopped := s.whyStopped()
	if s.noPlane != nil || !conditions.IsTrue(s.plane, controlplanev1.CertificatesAvailableCondition) {
		// A restore that brings back lost keys waits for the agent to stop.
		if stopped != nil {
			return cmp.Or(s.Remove(ctx, &appsv1.Deployment{ObjectMeta: s.agentMeta()}), stopped)
		}
		return cmp.Or(s.noPlane, report.Waiting("WaitingForCertificates", "waiting for the control plane's certificates"))
	}
	namespaces, err := s.hostNamespaces(ctx, s.Host.Client)
	// A retained namespace is an earlier cluster's.
	maps.DeleteFunc(namespaces, func(_ string, namespace *corev1.Namespace) bool { return owned.IsRetained(namespace) })
	held := whyNoFirstPod(s.network.probe, s.policy.Enforce.NetworkIsolation, len(namespaces))
	if err := cmp.Or(err, held); err != nil && stopped == nil {
		return err
	}
	authorities, err := s.ensureAgentCertificate(ctx)
	if err != nil {
		return fmt.Errorf("issue the agent's certificate: %w", err)
	}
	service := s.agentService()
	if err := s.Apply(ctx, service); err != nil {
		return err
	}
	config, err := s.agentConfig(ctx, service.Spec.ClusterIP)
	if err != nil {
		return err
	}
	account := &corev1.ServiceAccount{ObjectMeta: s.agentMeta(), AutomountServiceAccountToken: new(false)}
	if err := s.Apply(ctx, account, s.ledgerRole(), s.ledgerBinding()); err != nil {
		return err
	}
	if err := s.saveAgentConfig(ctx, config); err != nil {
		return err
	}
	if err := s.ensureLease(ctx); err != nil {
		return err
	}
	if s.plane.Status.Mode != controlplanev1.ModeReadyToMove {
		if err := s.Apply(ctx, s.agentClusterBinding()); err != nil {
			return err
		}
	}
	deployment := s.agentDeployment(config, account, authorities.Stamp())
	if stopped != nil {
		deployment.Spec.Replicas = new(int32(0))
	}
	bounds, err := statesecret.MemoryBounds(ctx, s.Set, s.plane, s.policy.ControlPlane.Resources.Memory().Value())
	if err != nil {
		return err
	}
	if err := workload.LimitMemory(ctx, s.Set, tenant.Agent, &deployment.Spec.Template.Spec, bounds); err != nil {
		return err
	}
	outdated, err := s.options.Gate.Apply(ctx, s.Set, tenant.Agent, deployment)
	if err != nil {
		return err
	}
	if s.pass.Record(infrav1.AgentCurrentCondition, outdated); stopped != nil {
		return stopped
	}
	if deployment.Status.ReadyReplicas == 0 && !conditions.IsTrue(s.plane, controlplanev1.APIServerAvailableCondition) {
		return workload.ErrNoAPIServer
	}
	return workload.Available(ctx, s.Set, tenant.Agent, deployment)
}

func (s *scope) agentService() *corev1.Service {
	port := func(name string, number int32) corev1.ServicePort { return workload.Port(name, number, number) }
	service := workload.Service(s.Set, tenant.Agent, port("kubelet", tenant.AgentPort),
		port("probes", tenant.AgentProbePort), port("open", tenant.AgentOpenPort), port("fenced", tenant.AgentFencedPort))
	// The API server needs a lone agent for its own Service, and must not wait for the next readiness probe. Later
	// this would keep an agent on a lost node in the Service, beside its successor.
	service.Spec.PublishNotReadyAddresses = !s.hasStandby() && !conditions.IsTrue(s.nested, infrav1.AgentAvailableCondition)
	return service
}

func (s *scope) hasStandby() bool { return s.nested.Spec.Agent.Replicas > 1 }

// ensureLease makes the Lease for the agents, since a right to create one could not be limited to its name.
func (s *scope) ensureLease(ctx context.Context) error {
	lease := &coordinationv1.Lease{ObjectMeta: s.agentMeta()}
	if found, err := s.Uncached().Load(ctx, lease); err != nil || found {
		return err
	}
	return s.Save(ctx, lease)
}

func (s *scope) ensureAgentCertificate(ctx context.Context) (certs.Authorities, error) {
	authorities, err := certs.LoadAuthorities(ctx, s.Set)
	if err != nil {
		return nil, err
	}
	if err := authorities.AwaitTrust(ctx, s.Set); err != nil {
		return nil, err
	}
	issued, err := authorities.Ensure(ctx, s.Set, s.plane.Spec.Certificates, certs.ForAgent(s.Cluster))
	s.pass.RequeueAt(issued.RecheckAt)
	return authorities, err
}

func (s *scope) agentMeta() metav1.ObjectMeta { return s.Meta(s.Cluster.ObjectName(tenant.Agent)) }
