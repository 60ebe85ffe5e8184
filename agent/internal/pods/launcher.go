package pods

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"nestling.example/nestling/agent/internal/fit"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/nodes"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/services"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// launcher sends new pods to the host.
type launcher struct {
	settings        func() translate.Tenant
	clock           clock.PassiveClock
	tenant          tenantSide
	host            hostSide
	predatesRestore func(metav1.Object) bool

	namespaces *namespaces.Controller
	nodes      *nodes.Controller
	dns        *services.Controller
	policies   objects.View[*networkingv1.NetworkPolicy]

	launches   *launches
	references references
	tokens     tokens
	room       *room
	// fitting is held for the launch of a pod that needs a resource which the tenant has given its nodes.
	fitting sync.Mutex
}

func (l *launcher) decide(source *corev1.Pod) verdict {
	return decideLaunch(source, evidence{
		stage: l.launches.of(source.UID).stage, predatesRestore: l.predatesRestore(source), hasTokens: l.tokens.exist(source),
		sleptThrough: podstatus.SleptThrough(l.settings().Config, source),
	})
}

// launch creates the host pod, after the copies that it refers to.
func (l *launcher) launch(ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source *corev1.Pod) error {
	switch {
	case len(source.Spec.SchedulingGates) > 0:
		return nil
	case settings.Asleep:
		return errAsleep
	case podstatus.AwaitsOwnScheduler(source):
		return syncerror.New("WaitingForScheduler", "waiting for the scheduler %q in this cluster to bind it", source.Spec.SchedulerName)
	case !translate.Started(source) && l.nodes.IsMisplacedDaemon(settings, source):
		return syncerror.New(corev1.PodReasonUnschedulable, "its DaemonSet does not select the node for which it was made")
	}
	if err := l.awaitRuntime(ctx, settings, source); err != nil {
		return err
	}
	run, err := l.kindOfRun(ctx, source)
	if err != nil {
		return err
	}
	pod, err := l.prepare(ctx, settings, hostNS, hostpod.WithoutDebuggers(source), run)
	if err != nil {
		return err
	}
	if err := l.references.claims.checkMountable(source); err != nil {
		return err
	}
	pod.OwnerReferences = []metav1.OwnerReference{hostNS.Owner}
	if customised := l.nodes.Customised(); len(fit.OwnRequests(source, customised)) > 0 {
		l.fitting.Lock()
		defer l.fitting.Unlock()
		if err := l.room.fitToNodes(ctx, hostNS, source, pod, customised); err != nil {
			return err
		}
	}
	if err := l.awaitQuota(ctx, hostNS, source, pod); err != nil {
		return err
	}
	if source.Spec.NodeName != "" {
		l.nodes.Enqueue(source.Spec.NodeName)
	}
	if err := l.tokens.removeEarlier(ctx, hostNS, source); err != nil {
		return err
	}
	// The kubelet would not wait for new tokens, since it finds those from before the sleep.
	if run != hostpod.FirstRun {
		if _, err := l.tokens.ensure(ctx, settings, hostNS, source); err != nil {
			return err
		}
	}
	return l.sendOnce(ctx, hostNS, source, pod)
}

// kindOfRun lets a pod start again on any node, unless it has chosen its own or needs what the tenant has given that.
func (l *launcher) kindOfRun(ctx context.Context, source *corev1.Pod) (hostpod.Run, error) {
	if !translate.Started(source) {
		return hostpod.FirstRun, nil
	}
	stored, err := l.tenant.read(ctx, source.Namespace, source.Name)
	switch {
	case err != nil:
		return 0, err
	case !choseItsNode(stored) && len(fit.OwnRequests(source, l.nodes.Customised())) == 0:
		return hostpod.RestartAnywhere, nil
	case !l.nodes.IsOnHost(source.Spec.NodeName):
		return 0, errNodeGone
	}
	return hostpod.RestartInPlace, nil
}

// awaitRuntime returns nil for a pod whose runtime the host would use. As in a plain cluster whose nodes lack a handler,
// any other gets a node and does not start.
func (l *launcher) awaitRuntime(ctx context.Context, settings translate.Tenant, source *corev1.Pod) error {
	refusal := checkRuntime(ctx, l.tenant, settings, source)
	if !syncerror.Is(refusal, translate.RefusedReason) || source.Spec.NodeName != "" || !podstatus.WasRefused(source) {
		return refusal
	}
	if node := l.nodes.AnyFor(settings, source); node != "" {
		if err := l.nodes.Bind(ctx, settings, source, node); err != nil {
			return err
		}
	}
	return refusal
}

// prepare copies what a pod refers to, and returns the host pod that it should be.
func (l *launcher) prepare(
	ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source *corev1.Pod, run hostpod.Run,
) (*corev1.Pod, error) {
	around := hostpod.Surroundings{
		Namespaces: l.namespaces.InTenant.All(), Policies: l.policies.In(hostNS.Name), Nodes: l.nodes.Customised(), DNSIP: l.dns.DNSIP(),
		Run: run,
	}
	missing := l.references.ensure(ctx, settings, hostNS, source)
	pod, err := hostpod.For(settings, source, around)
	switch {
	case err != nil:
		return nil, syncerror.Refused(err)
	case missing != nil:
		return nil, missing
	case around.DNSIP == "" && hostpod.UsesClusterDNS(source):
		return nil, syncerror.New("WaitingForDNS", "waiting for the Service %s", services.DNSService)
	}
	return pod, guardImages(l.nodes.Allowed(settings), pod, source, l.clock.Since(source.CreationTimestamp.Time))
}

// awaitQuota returns nil once the agent's quota has room for a pod, and the host has passed it in a dry run if it needs one.
func (l *launcher) awaitQuota(ctx context.Context, hostNS *hostcache.Namespace, source, pod *corev1.Pod) error {
	var refusal error
	if needsDryRun(source) {
		refusal = l.host.dryRun(ctx, hostNS, pod)
	}
	if refusal != nil && !syncerror.IsHostQuota(refusal) {
		return refusal
	}
	if err := l.room.fitToQuota(ctx, hostNS, source, pod); err != nil {
		return err
	}
	return refusal
}

func needsDryRun(source *corev1.Pod) bool {
	// A pod that the host would refuse again must not reserve quota even for a moment, or another pod might preempt for the lack
	// of it. The mark of its launch and its SyncError would also overwrite each other, and each write would bring another sync.
	hasFailed := podstatus.WasRefused(source) || podstatus.HasReason(source, outageReason)
	// Such a pod fails if the answer to its creation is lost, so it is marked only while the host answers.
	hasOneAttempt := runsOnce(source) && !hostpod.AwaitsTokens(source) && !podstatus.IsLaunching(source)
	return hasFailed || hasOneAttempt || len(hostpod.Confinements(&source.Spec)) > 0
}

// sendOnce decides again, since the pod or its host pod may have gone during the sync. If it returns nil without having sent the
// pod, an event brings the next sync.
func (l *launcher) sendOnce(ctx context.Context, hostNS *hostcache.Namespace, source, pod *corev1.Pod) error {
	switch l.decide(source) {
	case mayHaveRun:
		return nil
	case markFirst:
		if err := l.tenant.setStatus(ctx, source, podstatus.Launching(source.Status, metav1.NewTime(l.clock.Now()))); err != nil {
			return err
		}
		l.launches.notSent(source.UID)
		return nil
	case confirmFirst:
		current, err := l.tenant.read(ctx, source.Namespace, source.Name)
		if err != nil || current.ResourceVersion != source.ResourceVersion {
			return err
		}
	}
	l.launches.sending(source.UID)
	if _, err := l.host.api(hostNS).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		if syncerror.IsRejection(err) && !apierrors.IsAlreadyExists(err) {
			l.launches.notSent(source.UID)
		}
		return l.host.refusal(err)
	}
	l.launches.arrive(source.UID)
	l.room.waiters.remove(source)
	return nil
}
