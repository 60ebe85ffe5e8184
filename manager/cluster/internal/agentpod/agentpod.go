// Package agentpod runs a tenant's vn-agent: its certificate, Service, account, config and Deployment.
package agentpod

import (
	"context"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/statesecret"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/isolation"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/cluster/internal/rights"
	"nestling.example/nestling/manager/rollout"
	"nestling.example/nestling/tenant"
)

// Result is what Ensure has done, even if the agent is not available.
type Result struct {
	// IsSaved is set if the agent's config has been saved.
	IsSaved bool
	// IsApplied is set if the Deployment has been applied. Outdated then says why its pods are still an earlier Nestling's.
	IsApplied bool
	Outdated  error
	// RecheckAt is when the certificate is due.
	RecheckAt time.Time
}

// Ensure runs the agent of a tenant whose API has this IP, or stops it while the control plane is stopped. It returns no
// error if the agent is available.
func Ensure(ctx context.Context, t parts.Tenant, config effective.Config, apiIP string, gate *rollout.Gate) (result Result, _ error) {
	if err := awaitPrerequisites(ctx, t, config); err != nil {
		return result, err
	}
	authority, recheckAt, err := ensureCertificate(ctx, t)
	result.RecheckAt = recheckAt
	if err != nil {
		return result, fmt.Errorf("issue the agent's certificate: %w", err)
	}
	service := agentService(t)
	if err := t.Set.Apply(ctx, service); err != nil {
		return result, err
	}
	settings, err := agentConfig(ctx, t, config, apiIP, service.Spec.ClusterIP)
	if err != nil {
		return result, err
	}
	if err := saveConfig(ctx, t, settings, config.Exports); err != nil {
		return result, err
	}
	result.IsSaved = true
	account, err := ensureAccess(ctx, t)
	if err != nil {
		return result, err
	}
	deployment := agentDeployment(t, config, settings, account, authority)
	bounds, err := statesecret.MemoryBounds(ctx, t.Set, t.Plane, config.Policy.ControlPlane.Resources.Memory().Value())
	if err != nil {
		return result, err
	}
	if err := workload.LimitMemory(ctx, t.Set, tenant.Agent, &deployment.Spec.Template.Spec, bounds); err != nil {
		return result, err
	}
	outdated, err := gate.Apply(ctx, t.Set, tenant.Agent, deployment)
	if err != nil {
		return result, err
	}
	result.IsApplied, result.Outdated = true, outdated
	return result, whyUnavailable(ctx, t, deployment)
}

// Stop scales the agent to zero, and changes nothing else.
func Stop(ctx context.Context, t parts.Tenant) error {
	agent := &appsv1.Deployment{ObjectMeta: t.Meta(tenant.Agent)}
	if found, err := t.Set.Load(ctx, agent); !found {
		return err
	}
	return patch.Edit(ctx, t.Set.Host, agent, func() { agent.Spec.Replicas = new(int32(0)) })
}

// awaitPrerequisites returns nil if the agent's objects can be applied. Nothing keeps an agent from being stopped.
func awaitPrerequisites(ctx context.Context, t parts.Tenant, config effective.Config) error {
	stopped := t.WhyStopped()
	hasCertificates := t.NoPlane == nil && conditions.IsTrue(t.Plane, controlplanev1.CertificatesAvailableCondition)
	switch {
	case stopped != nil && hasCertificates:
		return nil
	case stopped != nil:
		// A restore that brings back lost keys waits for the agent to stop.
		if err := t.Set.Remove(ctx, &appsv1.Deployment{ObjectMeta: t.Meta(tenant.Agent)}); err != nil {
			return err
		}
		return stopped
	case t.NoPlane != nil:
		return t.NoPlane
	case !hasCertificates:
		return report.Waiting("WaitingForCertificates", "waiting for the control plane's certificates")
	}
	namespaces, err := t.Namespaces(ctx, t.Set.Host)
	if err != nil {
		return err
	}
	// A retained namespace is an earlier cluster's.
	maps.DeleteFunc(namespaces, func(_ string, namespace *corev1.Namespace) bool { return owned.IsRetained(namespace) })
	return isolation.WhyNoFirstPod(config.Probe, config.Policy.Enforce.NetworkIsolation, len(namespaces))
}

// ensureCertificate returns the stamp of the authorities that the agent is to trust.
func ensureCertificate(ctx context.Context, t parts.Tenant) (stamp string, recheckAt time.Time, _ error) {
	authorities, err := certs.LoadAuthorities(ctx, t.Set)
	if err != nil {
		return "", time.Time{}, err
	}
	if err := authorities.AwaitTrust(ctx, t.Set); err != nil {
		return "", time.Time{}, err
	}
	issued, err := authorities.Ensure(ctx, t.Set, t.Plane.Spec.Certificates, certs.ForAgent(t.Set.Cluster))
	return authorities.Stamp(), issued.RecheckAt, err
}

// ensureAccess gives the agent its account, and what it uses outside its tenant's namespaces.
func ensureAccess(ctx context.Context, t parts.Tenant) (*corev1.ServiceAccount, error) {
	account := &corev1.ServiceAccount{ObjectMeta: t.Meta(tenant.Agent), AutomountServiceAccountToken: new(false)}
	if err := t.Set.Apply(ctx, account, rights.LedgerRole(t), rights.LedgerBinding(t)); err != nil {
		return nil, err
	}
	// Leases are not cached, and a stopped agent needs none.
	if t.WhyStopped() == nil {
		if err := ensureLease(ctx, t); err != nil {
			return nil, err
		}
	}
	if t.Plane.Status.Mode == controlplanev1.ModeReadyToMove {
		return account, nil
	}
	return account, t.Set.Apply(ctx, rights.ClusterBinding(t))
}

// ensureLease makes the Lease for the agents, since a right to create one could not be limited to its name.
func ensureLease(ctx context.Context, t parts.Tenant) error {
	lease := &coordinationv1.Lease{ObjectMeta: t.Meta(tenant.Agent)}
	if found, err := t.Set.Uncached().Load(ctx, lease); err != nil || found {
		return err
	}
	return t.Set.Save(ctx, lease)
}

func whyUnavailable(ctx context.Context, t parts.Tenant, deployment *appsv1.Deployment) error {
	if stopped := t.WhyStopped(); stopped != nil {
		return stopped
	}
	if deployment.Status.ReadyReplicas == 0 && !conditions.IsTrue(t.Plane, controlplanev1.APIServerAvailableCondition) {
		return workload.ErrNoAPIServer
	}
	return workload.Available(ctx, t.Set, tenant.Agent, deployment)
}
