package pods

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/services"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// launch creates the host pod, after the copies that it refers to.
func (p *Controller) launch(ctx context.Context, hostNS *hostcache.Namespace, source *corev1.Pod) error {
	if len(source.Spec.SchedulingGates) > 0 {
		return nil
	}
	if translate.AwaitsOwnScheduler(source) {
		return syncerror.New("WaitingForScheduler", "waiting for the scheduler %q in this cluster to bind it", source.Spec.SchedulerName)
	}
	if p.Nodes.IsMisplacedDaemon(source) {
		return syncerror.New(corev1.PodReasonUnschedulable, "its DaemonSet does not select the node for which it was made")
	}
	if err := p.awaitRuntime(ctx, source); err != nil {
		return err
	}
	pod, err := p.prepare(ctx, hostNS, translate.WithoutDebuggers(source))
	if err != nil {
		return err
	}
	if err := checkClaims(p.Claims, source); err != nil {
		return err
	}
	pod.OwnerReferences = []metav1.OwnerReference{hostNS.Owner}
	if nodes := p.Nodes.Customised(); len(translate.OwnRequests(source, nodes)) > 0 {
		p.fitting.Lock()
		defer p.fitting.Unlock()
		if err := p.fitToNodes(ctx, hostNS, source, pod, nodes); err != nil {
			return err
		}
	}
	var refusal error
	if needsDryRun(source) {
		if refusal = p.dryRun(ctx, hostNS, pod); refusal != nil && !syncerror.IsHostQuota(refusal) {
			return refusal
		}
	}
	if err := p.awaitRoom(ctx, hostNS, source, pod); err != nil || refusal != nil {
		return cmp.Or(err, refusal)
	}
	if source.Spec.NodeName != "" {
		p.Nodes.Review(source.Spec.NodeName)
	}
	// The kubelet would mount the tokens of an earlier pod of this name.
	switch tokens := p.Secrets.OnHost.Get(hostNS, translate.TokenSecretName(source.Name)); whoseTokens(p.ID, tokens, source) {
	case foreignTokens:
		return syncerror.NameTaken("Secret", tokens.Name)
	case earlierTokens:
		if err := objects.Remove(ctx, p.Secrets.HostAPI(hostNS), tokens, nil); err != nil {
			return syncerror.FromHost(err)
		}
	}
	if runsOnce(source) {
		if maySend, err := p.markLaunch(ctx, source); !maySend {
			return err
		}
	}
	p.launches.sending(source.UID)
	if _, err := p.Pods.HostAPI(hostNS).Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		if syncerror.IsRejection(err) && !apierrors.IsAlreadyExists(err) {
			p.launches.notSent(source.UID)
		}
		return p.HostRefusal(err)
	}
	p.launches.arrive(source.UID)
	p.waiters.remove(source)
	return nil
}

func needsDryRun(source *corev1.Pod) bool {
	// A pod that the host would still not take must have no room even for a moment, in which another would preempt for the lack of it.
	// The mark of its launch and its SyncError would also overwrite each other, and each write would bring another sync.
	hasFailed := translate.WasRefused(source) || translate.IsHinderedBy(source, outageReason)
	// Such a pod fails if the answer to its creation is lost, so it is marked only while the host answers.
	hasOneAttempt := runsOnce(source) && !translate.AwaitsTokens(source) && !translate.IsLaunching(source)
	return hasFailed || hasOneAttempt || len(translate.Confinements(&source.Spec)) > 0
}

func (p *Controller) dryRun(ctx context.Context, hostNS *hostcache.Namespace, pod *corev1.Pod) error {
	stored, err := p.Pods.HostAPI(hostNS).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return p.HostRefusal(err)
	}
	if err := translate.CheckKept(pod, stored); err != nil {
		return syncerror.Refused(err)
	}
	return nil
}

// markLaunch records in the tenant that a pod which must run only once is on its way. Without that, one that ran
// and left the host while no agent was looking would run again. The mark's own event brings the next sync.
func (p *Controller) markLaunch(ctx context.Context, source *corev1.Pod) (maySend bool, err error) {
	if translate.IsLaunching(source) && p.launches.of(source.UID).unsent {
		return true, nil
	}
	if translate.IsLaunching(source) {
		// It is sent again because it has no node in the tenant, so the cache must not be behind.
		current, err := p.Pods.TenantAPI(source.Namespace).Get(ctx, source.Name, metav1.GetOptions{})
		return err == nil && current.ResourceVersion == source.ResourceVersion, err
	}
	if err = p.setStatus(ctx, source, translate.Launching(source.Status, metav1.Now())); err == nil {
		p.launches.notSent(source.UID)
	}
	return false, err
}

// prepare copies what a pod refers to, and returns the host pod that it should be.
func (p *Controller) prepare(ctx context.Context, hostNS *hostcache.Namespace, source *corev1.Pod) (*corev1.Pod, error) {
	around := translate.Surroundings{
		Namespaces: p.Namespaces.InTenant.All(), Policies: p.NetworkPolicies.In(hostNS.Name),
		Nodes: p.Nodes.Customised(), DNSIP: p.DNS.DNSIP(),
	}
	missing := p.variables.ensure(ctx, hostNS, translate.VariablesOf(source))
	for _, reference := range translate.References(source) {
		present, err := p.copies[reference.Kind].ensure(ctx, hostNS, reference.Name)
		// The kubelet waits for the other kinds.
		if err == nil && !present && reference.Kind == translate.Claim {
			err = syncerror.New(corev1.PodReasonUnschedulable, "the PersistentVolumeClaim %q does not exist", reference.Name)
		}
		missing = cmp.Or(missing, err)
	}
	pod, err := p.Pod(source, around)
	switch {
	case err != nil:
		return nil, syncerror.Refused(err)
	case missing == nil && around.DNSIP == "" && translate.UsesClusterDNS(source):
		return nil, syncerror.New("WaitingForDNS", "waiting for the Service %s", services.DNSService)
	}
	return pod, cmp.Or(missing, guardImages(p.Nodes.Allowed(), pod, source, time.Since(source.CreationTimestamp.Time)))
}
