package controlplane

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// etcd wakes no controller when a learner has caught up, or when it takes a change again.
const recheckMembers = 2 * time.Second

// actor carries out a plan whose state has been saved, and reports how that goes.
type actor struct {
	*controlPlane
	pass   *report.Pass
	inputs inputs
	seen   plan.Observed
	next   plan.Plan
}

func (a *actor) act(ctx context.Context) {
	a.pass.Record(controlplanev1.MovableCondition, a.take(ctx, a.next.Move))
	a.reportRestore(a.take(ctx, a.next.Restore))
	a.pass.Record(controlplanev1.RunningCondition, a.next.Stopped)

	certificates, certificatesErr := a.ensureCertificates(ctx)
	a.reportIssuer(a.publishIssuer(ctx, certificates))
	etcdErr := a.ensureEtcd(ctx, certificates)
	apiServer, apiServerErr := a.ensureAPIServer(ctx, certificates)
	manager, managerErr := a.ensureControllerManager(ctx, certificates, apiServer)
	a.pass.Sum(clusterv1.AvailableCondition,
		report.Outcome{Condition: controlplanev1.CertificatesAvailableCondition, Problem: certificatesErr},
		report.Outcome{Condition: controlplanev1.EtcdAvailableCondition, Problem: etcdErr},
		report.Outcome{Condition: controlplanev1.APIServerAvailableCondition, Problem: apiServerErr},
		report.Outcome{Condition: controlplanev1.ControllerManagerAvailableCondition, Problem: managerErr},
	)

	if a.next.Etcd.Ready && a.next.Members.Problem != nil {
		a.pass.RequeueAt(time.Now().Add(recheckMembers))
	}
	a.pass.Record(controlplanev1.EtcdMembersReadyCondition, a.take(ctx, a.next.Members))
	a.pass.Record(controlplanev1.EtcdSpaceAvailableCondition, a.tendEtcd(ctx))
	a.pass.Record(controlplanev1.VersionCurrentCondition, a.take(ctx, a.next.Version))
	a.pass.Record(controlplanev1.BackedUpCondition, a.ensureBackups(ctx))
	a.pass.Record(controlplanev1.CACurrentCondition, a.rotateCA(ctx, certificates))
	a.pass.Record(controlplanev1.SigningKeyCurrentCondition, a.rotateSigningKey(ctx, certificates, apiServer, manager))
	a.reportActivity()
	a.reportState()
}

// take does a step's actions, and returns what its operation waits for then.
func (a *actor) take(ctx context.Context, step plan.Step) error {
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
		return a.removeJobs(ctx, action.Purposes...)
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
		return a.annotate(ctx, func(annotations map[string]string) {
			_, annotations[plan.BlockMoveAnnotation] = report.Explain(action.Why)
			if action.DropRequest {
				delete(annotations, controlplanev1.PrepareMoveAnnotation)
			}
		})
	case plan.AllowMove:
		return a.annotate(ctx, func(annotations map[string]string) { delete(annotations, plan.BlockMoveAnnotation) })
	}
	return fmt.Errorf("unknown action %T", action)
}

func (a *actor) annotate(ctx context.Context, change func(map[string]string)) error {
	// The answer would overwrite the status gathered so far, so the patch goes to a copy.
	changed := a.plane.DeepCopy()
	changed.Annotations = labels.Merge(changed.Annotations, nil)
	if change(changed.Annotations); maps.Equal(changed.Annotations, a.plane.Annotations) {
		return nil
	}
	return a.Host.Patch(ctx, changed, client.MergeFrom(a.plane))
}

// roll applies a workload, whose pod gets its memory limits here. One that has to wait for its turn is observed as outdated.
func (a *actor) roll(ctx context.Context, set owned.Set, component tenant.Component, wanted client.Object, pod *corev1.PodSpec) error {
	if err := workload.LimitMemory(ctx, set, component, pod, a.next.Memory); err != nil {
		return err
	}
	_, err := a.options.Gate.Apply(ctx, set, component, wanted)
	return err
}
