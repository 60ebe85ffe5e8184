package controlplane

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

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
	wanted := a.components(certificates)
	switch {
	case a.next.AwaitsEtcd && a.seen.NotStopped[tenant.APIServer] == nil:
		return nil, plan.ErrNoEtcd
	case a.next.AwaitsEtcd:
		wanted.Replicas = 0
	case a.next.Replicas > 0:
		if err := a.inputs.Require(inputs.Authentication, inputs.Audit, inputs.Encryption); err != nil {
			return nil, err
		}
		if err := a.revokeBeforeStart(ctx); err != nil {
			return nil, err
		}
	}
	deployment, config := wanted.APIServer()
	if err := a.Apply(ctx, config); err != nil {
		return nil, err
	}
	if err := a.applyWorkload(ctx, a.Set, tenant.APIServer, deployment, &deployment.Spec.Template.Spec); err != nil {
		return nil, err
	}
	reportReplicas(&a.plane.Status, a.Cluster, deployment.Status)
	switch {
	case a.next.Stopped != nil:
		return deployment, a.next.Stopped
	case a.seen.HasReadyAPIServer():
		a.plane.Status.Initialization.ControlPlaneInitialized = new(true)
		return deployment, nil
	case !a.next.Etcd.Ready:
		return deployment, plan.ErrNoEtcd
	}
	return deployment, workload.WhyUnavailable(ctx, a.Set, tenant.APIServer, deployment)
}

// ensureControllerManager tends the container beside each API server, and returns nil if one works.
func (a *actor) ensureControllerManager(ctx context.Context) error {
	pods, err := workload.Pods(ctx, a.Set, tenant.APIServer)
	if err != nil {
		return err
	}
	former, err := retireFormerControllers(ctx, a.Set, pods, a.next.Replicas)
	if err != nil {
		return err
	}
	if a.next.Stopped != nil {
		return a.next.Stopped
	}
	pods = append(pods, former...)
	a.freeLeases(ctx, pods)
	if !a.seen.HasReadyAPIServer() {
		return workload.ErrNoAPIServer
	}
	return workload.RunsSteadily(ctx, a.Host, pods, tenant.ControllerManager)
}

// whyRolloutIsStuck names a new pod that does not start. The old ones serve meanwhile, so no other condition shows it.
func (a *actor) whyRolloutIsStuck(ctx context.Context, apiServer *appsv1.Deployment) error {
	if apiServer == nil || apiServer.Status.Replicas == apiServer.Status.UpdatedReplicas {
		return nil
	}
	if refusal := workload.WhyRefused(tenant.APIServer, apiServer); refusal != nil {
		return refusal
	}
	pods, err := workload.Pods(ctx, a.Set, tenant.APIServer)
	if err != nil {
		return err
	}
	return workload.FirstProblem(ctx, a.Host, slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return workload.IsReady(&pod) }))
}
