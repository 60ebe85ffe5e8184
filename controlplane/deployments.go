package controlplane

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/controlplane/internal/components"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func (a *actor) components(issued certificates) components.ControlPlane {
	return components.ControlPlane{
		Set: a.Set, Settings: a.settings, Version: a.plane.Spec.Version, State: a.next.State, Replicas: a.next.Replicas,
		Policy: a.policy, Inputs: a.inputs, OwnImage: a.options.OwnImage, ServiceDomain: clusters.ServiceDomain(a.cluster),
		Addresses: issued.Addresses, Certificates: issued.Certificates,
	}
}

// ensureAPIServer returns the Deployment if that has been applied, even along with a problem.
func (a *actor) ensureAPIServer(ctx context.Context, certificates certificates) (*appsv1.Deployment, error) {
	if !certificates.areIssued {
		return nil, errNoCertificates
	}
	if a.next.Replicas > 0 {
		// An API server exits when etcd does not answer soon, and would start its life in a crash loop.
		if !a.next.Etcd.Ready && !a.next.Etcd.Starting && ptr.Deref(a.plane.Status.Replicas, 0) == 0 {
			return nil, plan.ErrNoEtcd
		}
		if err := a.inputs.Require(inputs.Authentication, inputs.Audit, inputs.Encryption); err != nil {
			return nil, err
		}
		if err := a.revokeBeforeStart(ctx); err != nil {
			return nil, err
		}
	}
	deployment, config := a.components(certificates).APIServer()
	if err := a.Apply(ctx, config); err != nil {
		return nil, err
	}
	if err := a.applyWorkload(ctx, a.Set, tenant.APIServer, deployment, &deployment.Spec.Template.Spec); err != nil {
		return nil, err
	}
	reportReplicas(&a.plane.Status, a.Cluster, deployment.Status)
	if a.next.Stopped != nil {
		return deployment, a.next.Stopped
	}
	return deployment, workload.Available(ctx, a.Set, tenant.APIServer, deployment)
}

// ensureControllerManager returns the Deployment once that has been applied and has an API server to talk to.
func (a *actor) ensureControllerManager(
	ctx context.Context, certificates certificates, apiServer *appsv1.Deployment,
) (*appsv1.Deployment, error) {
	if apiServer == nil {
		return nil, workload.ErrNoAPIServer
	}
	deployment, config := a.components(certificates).ControllerManager()
	if err := a.Apply(ctx, config); err != nil {
		return nil, err
	}
	if err := a.applyWorkload(ctx, a.Set, tenant.ControllerManager, deployment, &deployment.Spec.Template.Spec); err != nil {
		return nil, err
	}
	if a.next.Stopped != nil {
		return nil, a.next.Stopped
	}
	if apiServer.Status.ReadyReplicas == 0 {
		return nil, workload.ErrNoAPIServer
	}
	if err := workload.Available(ctx, a.Set, tenant.ControllerManager, deployment); err != nil {
		return deployment, err
	}
	return deployment, workload.RunsSteadily(ctx, a.Set, tenant.ControllerManager)
}
