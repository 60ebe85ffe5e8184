// Package pods runs the tenant's pods on the host, with their tokens and the Secrets and ConfigMaps that they use.
//
// Controller.sync handles each change of a pod. The launcher sends a new pod to the host, follow keeps the two in step, and end
// ends a pod whose host pod is gone. launches.go has what is known of each launch, and the decision that no pod runs twice.
// sleep.go stops the pods for a sleep, and starts them again.
package pods

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"nestling.example/nestling/agent/internal/fit"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/images"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/nodes"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/services"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const (
	workers       = 16
	recheckGrant  = 2 * time.Second
	recheckImages = 5 * time.Second
	outageReason  = "HostUnavailable"
)

// Options are the parts of the agent that pods depend on.
type Options struct {
	Core       kinds.Core
	Namespaces *namespaces.Controller
	Nodes      *nodes.Controller
	DNS        *services.Controller
	// ExemptFromWebhooks is called before a pod is reported as ended by a restore or a move.
	ExemptFromWebhooks func(context.Context, *corev1.Pod) error
}

// Controller runs each of the tenant's pods on the host, once.
type Controller struct {
	settings func() translate.Tenant
	clock    clock.PassiveClock
	tenant   tenantSide
	host     hostSide
	queue    *queue.Queue

	namespaces         *namespaces.Controller
	nodes              *nodes.Controller
	policies           objects.View[*networkingv1.NetworkPolicy]
	exemptFromWebhooks func(context.Context, *corev1.Pod) error

	launches   *launches
	launcher   *launcher
	references references
	tokens     tokens
	room       *room
}

// New returns a controller that syncs once the queues run.
func New(shared *kinds.Shared, options Options) *Controller {
	core := options.Core
	p := &Controller{
		settings: shared.Settings, clock: shared.Clock, host: newHostSide(shared, core.Pods),
		tenant:     tenantSide{pods: core.Pods.InTenant, client: shared.TenantClient, recorder: shared.Recorder, warn: shared.Warn},
		namespaces: options.Namespaces, nodes: options.Nodes, policies: core.NetworkPolicies,
		exemptFromWebhooks: options.ExemptFromWebhooks, launches: newLaunches(),
	}
	p.queue = shared.Queues.NewWithPriority("pods", workers, p.sync, p.isUrgent)
	p.references = startReferences(shared, core, newUsers(p.tenant, p.host, p.queue))
	p.tokens = tokens{clock: p.clock, tenant: p.tenant, host: p.host, secrets: core.Secrets, launches: p.launches, queue: p.queue}
	p.room = &room{clock: p.clock, tenant: p.tenant, host: p.host, meter: shared.Meter, launches: p.launches, waiters: newWaiters(p.clock)}
	p.launcher = &launcher{
		settings: p.settings, clock: p.clock, tenant: p.tenant, host: p.host, predatesRestore: shared.PredatesRestore,
		namespaces: options.Namespaces, nodes: p.nodes, dns: options.DNS, policies: p.policies,
		launches: p.launches, references: p.references, tokens: p.tokens, room: p.room,
	}

	core.Pods.InTenant.Index(priorityIndex, indexPriority)
	core.Pods.InTenant.Index(extendedIndex, indexExtended)
	core.Pods.OnSource(p.queue.AddObject)
	core.Pods.InTenant.OnChange(p.enqueueRivals)
	core.Pods.InTenant.OnDelete(p.sourceDeleted)
	core.Pods.OnHost.Handle(p.hostPodChanged)
	core.Secrets.OnHost.OnChange(p.tokens.secretChanged)
	enqueueNamespace := func(namespace string) { queue.AddAll(p.queue, p.tenant.pods.In(namespace)) }
	p.policies.OnChange(func(policy *networkingv1.NetworkPolicy) { enqueueNamespace(policy.Namespace) })
	p.namespaces.OnAbsent(enqueueNamespace)
	p.nodes.OnDrainDeadline(p.enqueueOn)
	p.nodes.OnCustomised(p.EnqueueWaiting)
	options.DNS.OnDNSChange(p.EnqueueWaiting)
	shared.Meter.OnFreed(p.EnqueueWaiting)
	shared.OnSettings(func() { queue.AddAll(p.queue, p.tenant.pods.All()) }) // OnSource misses the pods that have no host namespace.
	return p
}

// EnqueueWaiting retries every pod that has not started.
func (p *Controller) EnqueueWaiting() { enqueueUnstarted(p.queue, p.tenant.pods.All()) }

// awaitsStart is true of a new pod, and of one that a sleep has stopped.
func awaitsStart(source *corev1.Pod) bool {
	return !translate.Started(source) || podstatus.IsStopped(source)
}

func enqueueUnstarted(pods *queue.Queue, sources []*corev1.Pod) {
	for _, source := range sources {
		if awaitsStart(source) {
			pods.AddObject(source)
		}
	}
}

func (p *Controller) enqueueOn(node string) {
	for _, source := range p.BoundPods() {
		if source.Spec.NodeName == node {
			p.queue.AddObject(&source)
		}
	}
}

// enqueueRivals retries the pods that wait for an extended resource, if this pod asks for one that the tenant has given its nodes.
func (p *Controller) enqueueRivals(source *corev1.Pod) {
	if len(fit.ExtendedRequests(source)) > 0 && len(fit.OwnRequests(source, p.nodes.Customised())) > 0 {
		enqueueUnstarted(p.queue, p.tenant.pods.By(extendedIndex, "true"))
	}
}

func (p *Controller) sourceDeleted(source *corev1.Pod) {
	p.room.waiters.remove(source)
	grace := source.DeletionGracePeriodSeconds
	isForced := grace != nil && *grace == 0 && p.host.pods.CopyOf(source) != nil
	if isForced {
		p.launches.force(source.UID)
		p.queue.AddObject(source)
	}
	// The host pod may have gone just now, and then nothing else would forget the launch.
	if !isForced || p.host.pods.CopyOf(source) == nil {
		p.launches.forget(source.UID)
	}
}

func (p *Controller) hostPodChanged(hostNS *hostcache.Namespace, before, after *corev1.Pod) {
	if after == nil && !p.launches.isWithdrawn(before) {
		if source := p.tenant.pods.Get(hostNS.Name, before.Name); source != nil && p.host.standsFor(before, source) {
			p.launches.leave(source.UID, before)
		} else {
			p.launches.forget(tenant.SourceUID(before))
		}
	}
	p.queue.Add(hostNS.Key(cmp.Or(after, before).Name))
}

// isUrgent is true of a pod that is starting or stopping. The others only need their status passed on.
func (p *Controller) isUrgent(name queue.Key) bool {
	source := p.tenant.pods.Get(name.Namespace, name.Name)
	return source == nil || source.DeletionTimestamp != nil || awaitsStart(source)
}

func (p *Controller) sync(ctx context.Context, name queue.Key) error {
	settings, source, hostNS := p.settings(), p.tenant.pods.Get(name.Namespace, name.Name), p.host.namespaces.Get(name.Namespace)
	if hostNS == nil {
		return p.syncWithoutHostNamespace(ctx, settings, source)
	}
	host := p.host.pods.OnHost.Get(hostNS, name.Name)
	switch {
	case host != nil && p.launches.isWithdrawn(host):
		return p.awaitStop(ctx, settings.Config, hostNS, source, host)
	case host != nil && source != nil && p.host.standsFor(host, source):
		if stopsForSleep(settings.Config, source, host, p.clock.Now()) {
			return p.stop(ctx, hostNS, source, host)
		}
		return p.follow(ctx, settings, hostNS, source, host)
	case host != nil && p.host.id.Owns(host):
		return p.removeOrphan(ctx, hostNS, source, host)
	case source == nil:
		return p.tokens.removeOrphan(ctx, hostNS, name.Name)
	case p.launcher.decide(source) == mayHaveRun || source.DeletionTimestamp != nil:
		p.room.waiters.remove(source)
		return p.endIfGone(ctx, settings, source)
	case host != nil:
		return p.report(ctx, source, syncerror.NameTaken("Pod", name.Name))
	case translate.Started(source):
		return p.restart(ctx, settings, hostNS, source)
	}
	return p.launch(ctx, settings, hostNS, source)
}

func (p *Controller) launch(ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source *corev1.Pod) error {
	err := p.launcher.launch(ctx, settings, hostNS, source)
	if syncerror.IsHostOutage(err) {
		err = syncerror.New(outageReason, "waiting for the host's API server, which does not answer")
	}
	if syncerror.Is(err, images.WaitingReason) {
		p.queue.AddAfter(hostNS.Key(source.Name), recheckImages)
	}
	if problem := asSyncError(err); problem != nil && !isOverQuota(problem) {
		p.room.waiters.remove(source) // It must not keep room from others.
	}
	return p.report(ctx, source, err)
}

func (p *Controller) syncWithoutHostNamespace(ctx context.Context, settings translate.Tenant, source *corev1.Pod) error {
	if source != nil && (translate.Started(source) || p.launcher.decide(source) == mayHaveRun) && p.namespaces.IsAbsent(source.Namespace) {
		return p.end(ctx, settings, source)
	}
	if source == nil || translate.Started(source) {
		return nil
	}
	p.namespaces.Need(source.Namespace)
	err := p.namespaces.WhyNoHostNamespace(source.Namespace)
	if mayRemoveUnserved(source, err != nil) {
		return p.tenant.remove(ctx, source, new(int64(0)))
	}
	if err == nil {
		// The pod is enqueued when its host namespace opens. This is in case the manager refuses.
		p.queue.AddAfter(cache.MetaObjectToName(source), recheckGrant)
	}
	return p.report(ctx, source, err)
}

// report shows a SyncError on the pod as a condition, and as an Event if it is new. It returns err.
func (p *Controller) report(ctx context.Context, source *corev1.Pod, err error) error {
	problem := asSyncError(err)
	if problem == nil {
		return err
	}
	if podstatus.IsLaunching(source) && p.launcher.decide(source) == mayHaveRun {
		return p.tenant.warn(source, err) // The condition would replace the mark of its launch.
	}
	status, now := source.Status, metav1.NewTime(p.clock.Now())
	if p.launcher.decide(source) == restart {
		status = podstatus.Stopped(status, now)
	}
	status = podstatus.Blocked(status, source, problem.Reason, problem.Message, now)
	if equality.Semantic.DeepEqual(status, source.Status) {
		return err
	}
	if err := p.tenant.setStatus(ctx, source, status); err != nil {
		return err
	}
	return p.tenant.warn(source, err)
}
