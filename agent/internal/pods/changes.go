package pods

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// failedChanges has the errors of the changes that have not reached a host pod, by where its status shows them.
type failedChanges struct {
	resize, other error
	// debuggers has the error of each by its name.
	debuggers map[string]error
}

func (f failedChanges) all() error {
	err := errors.Join(f.other, f.resize)
	for _, failed := range f.debuggers {
		err = errors.Join(err, failed)
	}
	return err
}

// passOnChanges gives a running host pod what the tenant has changed. One refused change holds up no other.
func (p *Controller) passOnChanges(
	ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source, host *corev1.Pod,
) (failed failedChanges) {
	send := func(changed *corev1.Pod, subresource ...string) error {
		if equality.Semantic.DeepEqual(changed, host) {
			return nil
		}
		return p.host.refusal(objects.Patch(ctx, p.host.api(hostNS), host, changed, subresource...))
	}
	updated := hostpod.Updated(source, host)
	updateErr := checkNewImages(func() []*corev1.Node { return p.nodes.Allowed(settings) }, host, updated)
	if updateErr == nil {
		updateErr = send(updated)
	}
	failed.other = errors.Join(
		updateErr,
		send(hostpod.WithMetadata(settings, source, host)),
		send(hostpod.WithTolerations(settings.Limits, source, host)),
		send(hostpod.WithGates(source, host), "status"),
	)
	if resized := hostpod.Resized(source, host); !equality.Semantic.DeepEqual(resized.Spec, host.Spec) {
		failed.resize = p.host.pods.WithinQuota(ctx, resized, func() error { return send(resized, "resize") })
	}
	failed.debuggers = map[string]error{}
	for _, alone := range hostpod.NewDebuggers(source, host) {
		wanted, err := p.launcher.prepare(ctx, settings, hostNS, alone, hostpod.FirstRun)
		if err == nil {
			err = send(hostpod.WithDebugger(host, wanted), "ephemeralcontainers")
		}
		failed.debuggers[alone.Spec.EphemeralContainers[0].Name] = err
	}
	return failed
}

// withSyncErrors returns a status from the host that also says what has not reached the host, and why.
func withSyncErrors(status corev1.PodStatus, source *corev1.Pod, tokenErr error, failed failedChanges, now metav1.Time) corev1.PodStatus {
	if status.Phase != corev1.PodPending {
		tokenErr = nil
	}
	// Until a pod has started, the condition Synced is kept for the mark of its launch.
	if problem := asSyncError(errors.Join(tokenErr, failed.other)); problem != nil && translate.Started(&corev1.Pod{Status: status}) {
		status = podstatus.Blocked(status, source, problem.Reason, problem.Message, now)
	}
	// A pod that has never changed differs from its host pod only by the host's admission.
	if problem := asSyncError(failed.resize); problem != nil && source.Generation != 1 {
		status = podstatus.ResizePending(status, source, isOverQuota(problem), problem.Message, now)
	}
	for _, debugger := range source.Spec.EphemeralContainers {
		if problem := asSyncError(failed.debuggers[debugger.Name]); problem != nil {
			status = podstatus.DebuggerBlocked(status, debugger, problem.Message)
		}
	}
	// A generation whose change was refused has been observed too.
	if asSyncError(failed.all()) != nil && status.ObservedGeneration > 0 {
		status.ObservedGeneration = source.Generation
	}
	return status
}

func asSyncError(err error) *syncerror.SyncError {
	problem, _ := errors.AsType[*syncerror.SyncError](err)
	return problem
}

func isOverQuota(problem *syncerror.SyncError) bool {
	return problem.Reason == quota.ExceededReason || syncerror.IsHostQuota(problem)
}
