// Package pods runs the tenant's pods on the host, with their tokens and the Secrets and ConfigMaps that they use.
package pods

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/images"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/nodes"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/quota"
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
	kinds.Core
	Namespaces *namespaces.Controller
	Nodes      *nodes.Controller
	DNS        *services.Controller
	// ExemptFromWebhooks is called before a pod is reported as ended by a sleep, a restore or a move.
	ExemptFromWebhooks func(context.Context, *corev1.Pod) error
}

// Controller runs each of the tenant's pods on the host, once.
type Controller struct {
	*kinds.Shared
	Options
	queue     *queue.Queue
	copies    map[translate.Kind]copier
	variables variables
	launches  launches
	waiters   waiters
	// preempting is held from the choice of victims until they are deleted.
	preempting sync.Mutex
	// fitting is held for the launch of a pod that needs a resource which the tenant has given its nodes.
	fitting sync.Mutex
}

// New returns a controller that syncs once the queues run.
func New(shared *kinds.Shared, options Options) *Controller {
	p := &Controller{Shared: shared, Options: options}
	p.queue = p.Queues.NewWithPriority("pods", workers, p.sync, p.isUrgent)
	p.launches.byUID = map[types.UID]launch{}
	p.waiters.byPriority = map[int32]map[types.UID]waiter{}
	p.Pods.InTenant.Index(priorityIndex, indexPriority)
	p.watchOwnResources()
	p.variables = startVariables(shared, options.Core)
	users := newUsers(p.Pods, p.queue)
	p.copies = map[translate.Kind]copier{
		translate.Secret:    newSecretCopies(shared, p.Secrets, users),
		translate.ConfigMap: newConfigMapCopies(shared, p.ConfigMaps, users),
		translate.Claim:     newClaimCopies(p.Claims, users),
	}
	p.Pods.OnSource(p.queue.AddObject)
	p.Pods.InTenant.OnDelete(p.sourceDeleted)
	p.Pods.OnHost.Handle(p.hostPodChanged)
	p.Secrets.OnHost.OnChange(func(hostNS *hostcache.Namespace, secret *corev1.Secret) {
		if translate.IsTokenSecret(secret.Name) && p.ID.Owns(secret) {
			p.queue.Add(hostNS.Key(tenant.SourceName(secret)))
		}
	})
	p.NetworkPolicies.OnChange(func(policy *networkingv1.NetworkPolicy) { p.review(policy.Namespace) })
	p.Namespaces.OnAbsent(p.review)
	p.Nodes.OnDrainDeadline(p.queue.AddObject)
	p.Nodes.OnCustomised(p.EnqueueWaiting)
	p.DNS.OnDNSChange(p.EnqueueWaiting)
	p.Meter.OnFreed(p.EnqueueWaiting)
	return p
}

// TakeOver carries on from a controller that has stopped. Otherwise a pod that is about to be sent would fail
// as one that may have run.
func (p *Controller) TakeOver(stopped *Controller) { p.launches.takeOver(&stopped.launches) }

// EnqueueWaiting retries every pod that has not started.
func (p *Controller) EnqueueWaiting() { wake(p.queue, p.Pods.InTenant.All()) }

func wake(pods *queue.Queue, sources []*corev1.Pod) {
	for _, source := range sources {
		if !translate.Started(source) {
			pods.AddObject(source)
		}
	}
}

func (p *Controller) review(namespace string) {
	for _, source := range p.Pods.InTenant.In(namespace) {
		p.queue.AddObject(source)
	}
}

func (p *Controller) sourceDeleted(source *corev1.Pod) {
	p.waiters.remove(source)
	if grace := source.DeletionGracePeriodSeconds; grace != nil && *grace == 0 && p.Pods.CopyOf(source) != nil {
		p.launches.force(source.UID)
		p.queue.AddObject(source)
	}
	if !p.launches.of(source.UID).forced || p.Pods.CopyOf(source) == nil {
		p.launches.forget(source.UID)
	}
}

func (p *Controller) hostPodChanged(hostNS *hostcache.Namespace, before, after *corev1.Pod) {
	if after == nil && !p.isWithdrawn(before) {
		if source := p.Pods.InTenant.Get(hostNS.Name, before.Name); source != nil && p.StandsFor(before, source) {
			p.launches.leave(source.UID, before)
		} else {
			p.launches.forget(tenant.SourceUID(before))
		}
	}
	p.queue.Add(hostNS.Key(cmp.Or(after, before).Name))
}

// isUrgent is true of a pod that is starting or stopping, for which more than its status is at stake.
func (p *Controller) isUrgent(name queue.Key) bool {
	source := p.Pods.InTenant.Get(name.Namespace, name.Name)
	return source == nil || source.DeletionTimestamp != nil || !translate.Started(source)
}

func (p *Controller) sync(ctx context.Context, name queue.Key) error {
	source, hostNS := p.Pods.InTenant.Get(name.Namespace, name.Name), p.HostNamespaces.Get(name.Namespace)
	if hostNS == nil {
		return p.withoutHostNamespace(ctx, source)
	}
	host := p.Pods.OnHost.Get(hostNS, name.Name)
	switch {
	case host != nil && p.isWithdrawn(host):
		return nil // The cache is behind.
	case host != nil && source != nil && p.StandsFor(host, source):
		return p.follow(ctx, hostNS, source, host)
	case host != nil && p.ID.Owns(host):
		return p.removeOrphan(ctx, hostNS, source, host)
	case source == nil:
		return p.removeTokens(ctx, hostNS, name.Name)
	}
	if p.mayHaveRun(source) || source.DeletionTimestamp != nil {
		p.waiters.remove(source)
		return p.endIfGone(ctx, source)
	}
	if host != nil {
		return p.report(ctx, source, syncerror.NameTaken("Pod", name.Name))
	}
	err := p.launch(ctx, hostNS, source)
	if syncerror.IsHostOutage(err) {
		err = syncerror.New(outageReason, "waiting for the host's API server, which does not answer")
	}
	if syncerror.Is(err, images.WaitingReason) {
		p.queue.AddAfter(name, recheckImages)
	}
	if problem, ok := errors.AsType[*syncerror.SyncError](err); ok && problem.Reason != quota.ExceededReason && !syncerror.IsHostQuota(err) {
		p.waiters.remove(source) // It must not keep room from others.
	}
	return p.report(ctx, source, err)
}

func (p *Controller) mayHaveRun(source *corev1.Pod) bool {
	known := history{launch: p.launches.of(source.UID), predatesRestore: p.PredatesRestore(source)}
	if hostNS := p.HostNamespaces.Get(source.Namespace); hostNS != nil {
		tokens := p.Secrets.OnHost.Get(hostNS, translate.TokenSecretName(source.Name))
		known.hasTokens = tokens != nil && p.StandsFor(tokens, source)
	}
	return mayHaveRun(source, known)
}

func (p *Controller) withoutHostNamespace(ctx context.Context, source *corev1.Pod) error {
	if source != nil && p.mayHaveRun(source) && p.Namespaces.IsAbsent(source.Namespace) {
		return p.end(ctx, source)
	}
	if source == nil || translate.Started(source) {
		return nil
	}
	p.Namespaces.Need(source.Namespace)
	err := p.Namespaces.WhyNoHostNamespace(source.Namespace)
	if mayRemoveUnserved(source, err != nil) {
		return objects.Remove(ctx, p.Pods.TenantAPI(source.Namespace), source, new(int64(0)))
	}
	if err == nil {
		// An open host namespace wakes the pod. This is in case the manager refuses.
		p.queue.AddAfter(cache.MetaObjectToName(source), recheckGrant)
	}
	return p.report(ctx, source, err)
}

func (p *Controller) setStatus(ctx context.Context, source *corev1.Pod, status corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(status, source.Status) {
		return nil
	}
	updated := *source
	updated.Status = status
	_, err := p.TenantClient.CoreV1().Pods(source.Namespace).UpdateStatus(ctx, &updated, metav1.UpdateOptions{})
	return err
}

// report shows a SyncError on the pod as a condition, and as an Event if it is news. It returns err.
func (p *Controller) report(ctx context.Context, source *corev1.Pod, err error) error {
	problem, ok := errors.AsType[*syncerror.SyncError](err)
	if !ok {
		return err
	}
	if translate.IsLaunching(source) && p.mayHaveRun(source) {
		return p.Warn(source, err) // The condition would replace the mark of its launch.
	}
	status := translate.Hindered(source.Status, source, problem.Reason, problem.Message, metav1.Now())
	if equality.Semantic.DeepEqual(status, source.Status) {
		return err
	}
	if err := p.setStatus(ctx, source, status); err != nil {
		return err
	}
	return p.Warn(source, err)
}
