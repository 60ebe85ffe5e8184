package controlplane

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// No watch shows that a learner has caught up, or that etcd accepts a change of members again.
const recheckMembers = 2 * time.Second

// actor carries out a plan whose state has been saved, and reports how that goes.
type actor struct {
	*controlPlane
	pass   *report.Pass
	inputs inputs.Copies
	seen   plan.Observed
	next   plan.Plan
}

func (a *actor) act(ctx context.Context) {
	a.pass.Record(controlplanev1.MovableCondition, a.runStep(ctx, a.next.Move))
	a.reportRestore(a.runStep(ctx, a.next.Restore))
	a.pass.Record(controlplanev1.RunningCondition, a.next.Stopped)

	certificates, certificatesErr := a.ensureCertificates(ctx)
	a.reportIssuer(a.publishIssuer(ctx, certificates))
	etcdErr := a.ensureEtcd(ctx, certificates)
	apiServer, apiServerErr := a.ensureAPIServer(ctx, certificates)
	managerErr := a.ensureControllerManager(ctx)
	a.pass.Sum(clusterv1.AvailableCondition,
		report.Outcome{Condition: controlplanev1.CertificatesAvailableCondition, Problem: certificatesErr},
		report.Outcome{Condition: controlplanev1.EtcdAvailableCondition, Problem: etcdErr},
		report.Outcome{Condition: controlplanev1.APIServerAvailableCondition, Problem: apiServerErr},
		report.Outcome{Condition: controlplanev1.ControllerManagerAvailableCondition, Problem: managerErr},
	)

	if a.next.Etcd.Ready && a.next.Members.Problem != nil {
		a.pass.RequeueAt(a.Host.Clock.Now().Add(recheckMembers))
	}
	a.pass.Record(controlplanev1.EtcdMembersReadyCondition, a.runStep(ctx, a.next.Members))
	a.pass.Record(controlplanev1.EtcdSpaceAvailableCondition, a.maintainEtcd(ctx))
	outdated := a.runStep(ctx, a.next.Version)
	if outdated == nil {
		outdated = a.whyRolloutIsStuck(ctx, apiServer)
	}
	a.pass.Record(controlplanev1.VersionCurrentCondition, outdated)
	a.pass.Record(controlplanev1.BackedUpCondition, a.ensureBackups(ctx))
	a.pass.Record(controlplanev1.CACurrentCondition, a.rotateCA(ctx, certificates))
	a.pass.Record(controlplanev1.SigningKeyCurrentCondition, a.rotateSigningKey(ctx, certificates, apiServer))
	a.reportActivity()
	a.reportState()
}

// runStep takes a step's actions, and returns what its operation then waits for.
func (a *actor) runStep(ctx context.Context, step plan.Step) error {
	for _, action := range step.Actions {
		if err := a.do(ctx, action); err != nil {
			return err
		}
	}
	if step.Awaited != "" {
		return fmt.Errorf("%w: %w", step.Problem, workload.WhyNotReady(ctx, a.Set, step.Awaited, a.plane))
	}
	return step.Problem
}

func (a *actor) do(ctx context.Context, action plan.Action) error {
	switch action := action.(type) {
	case plan.StartJob:
		return a.startJob(ctx, action)
	case plan.RemoveJobs:
		return removeJobs(ctx, a.Set, action.Purposes...)
	case plan.CreateKeys:
		return certs.CreateAuthorities(ctx, a.Set, a.rotationRequests(), a.signingAlgorithm(), action.From)
	case plan.CreateClaim:
		return a.createClaim(ctx, action.Ordinal)
	case plan.RemoveClaim:
		return a.removeClaim(ctx, action)
	case plan.RestartMember:
		return client.IgnoreNotFound(a.Host.Delete(ctx, a.etcdPod(action.Ordinal)))
	case plan.ChangeMember:
		return a.changeMember(ctx, action)
	case plan.BlockMove:
		return a.editPlane(ctx, func(plane *controlplanev1.NestedControlPlane) {
			_, why := report.Explain(action.Why)
			metav1.SetMetaDataAnnotation(&plane.ObjectMeta, plan.BlockMoveAnnotation, why)
			if action.DropRequest {
				delete(plane.Annotations, controlplanev1.PrepareMoveAnnotation)
			}
		})
	case plan.AllowMove:
		return a.editPlane(ctx, func(plane *controlplanev1.NestedControlPlane) { delete(plane.Annotations, plan.BlockMoveAnnotation) })
	}
	return fmt.Errorf("unknown action %T", action)
}

// applyWorkload gives a workload's pod its memory limits, and applies it. If it must wait for its turn, the next pass sees it as outdated.
func (a *actor) applyWorkload(
	ctx context.Context, set owned.Set, component tenant.Component, wanted client.Object, pod *corev1.PodSpec,
) error {
	if err := workload.LimitMemory(ctx, set, component, pod, a.next.Memory); err != nil {
		return err
	}
	_, err := a.options.Gate.Apply(ctx, set, component, wanted)
	return err
}
