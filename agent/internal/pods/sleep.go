package pods

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/services"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// A sleep is a reboot of all nodes. The agent deletes the host pods, DNS last, and leaves the tenant's pods. When the tenant wakes,
// each whose restart policy is Always gets a new host pod.

const (
	recheckOthers = 200 * time.Millisecond
	// wakeDelay is how late the agent and the manager's controllers may learn of a wake.
	wakeDelay = 10 * time.Second
	// A host pod that outlasts its grace period by this long is on a node that has failed.
	longestRemoval = 30 * time.Second
)

var (
	errAsleep   = syncerror.New(podstatus.SleptReason, "the cluster is going to sleep; the pod starts when it wakes")
	errNodeGone = errors.New("the only node that the pod can run on is gone")
)

// stopsForSleep reports whether a host pod is to go, or is going, because of a sleep. One that has ended stays, with its log.
func stopsForSleep(config tenant.Config, source, host *corev1.Pod, now time.Time) bool {
	switch {
	case source.DeletionTimestamp != nil || translate.Ended(source):
		return false
	case host.DeletionTimestamp == nil:
		// Work that has come in the last moment counts as use, and so is about to wake an idle tenant.
		return config.Asleep && !translate.Ended(host) && (!config.IsIdle || !podstatus.IsAtWork(source, now))
	case config.Asleep:
		return true
	}
	deadline := host.DeletionTimestamp.Time
	deleted := deadline.Add(-time.Duration(ptr.Deref(host.DeletionGracePeriodSeconds, 0)) * time.Second)
	return host.CreationTimestamp.Time.Before(config.WokeAt) && deleted.Before(config.WokeAt.Add(wakeDelay)) &&
		now.Before(deadline.Add(longestRemoval))
}

func isDNS(namespace string, labels map[string]string, key string) bool {
	return namespace == services.DNSService.Namespace && labels[key] == services.DNSService.Name
}

// stop deletes a host pod for a sleep. The others' preStop hooks may need DNS, so that waits for them.
func (p *Controller) stop(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	if host.DeletionTimestamp == nil && isDNS(source.Namespace, source.Labels, "k8s-app") && p.anyOnHost(false) {
		p.queue.AddAfter(hostNS.Key(host.Name), recheckOthers)
		return nil
	}
	if err := p.withdraw(ctx, hostNS, source, host); err != nil {
		return err
	}
	if runsOnce(source) && !mayWithdraw(source, host, p.launcher.predatesRestore(source)) {
		p.launches.leave(source.UID, host)
	}
	p.queue.Add(hostNS.Key(host.Name))
	return nil
}

// awaitStop is for a host pod that the agent has deleted. If its node never lets it go, it counts as lost once the tenant is awake.
func (p *Controller) awaitStop(ctx context.Context, config tenant.Config, hostNS *hostcache.Namespace, source, host *corev1.Pod) error {
	if source == nil || !p.host.standsFor(host, source) || host.DeletionTimestamp == nil || host.Spec.NodeName == "" {
		return nil // The cache is behind, or the host pod's end brings the next sync.
	}
	left := host.DeletionTimestamp.Add(longestRemoval).Sub(p.clock.Now())
	if left > 0 {
		p.queue.AddAfter(hostNS.Key(host.Name), left)
	} else if !config.Asleep {
		p.launches.notWithdrawn(source.UID)
		p.queue.Add(hostNS.Key(host.Name))
	}
	if p.launcher.decide(source) != restart {
		return nil
	}
	return p.reportStopped(ctx, source)
}

// restart gives a pod a new host pod after a sleep. It needs no write in the tenant, whose webhooks may be waiting for this very pod.
func (p *Controller) restart(ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, source *corev1.Pod) error {
	if settings.Asleep {
		return p.reportStopped(ctx, source)
	}
	err := p.launch(ctx, settings, hostNS, source)
	switch {
	case errors.Is(err, errNodeGone):
		return p.end(ctx, settings, source)
	case err != nil && asSyncError(err) == nil:
		return errors.Join(err, p.reportStopped(ctx, source))
	}
	return err
}

func (p *Controller) reportStopped(ctx context.Context, source *corev1.Pod) error {
	return p.tenant.setStatus(ctx, source, podstatus.Stopped(source.Status, metav1.NewTime(p.clock.Now())))
}

// AnyOnHost reports whether the host has a pod of the tenant that has not ended.
func (p *Controller) AnyOnHost() bool { return p.anyOnHost(true) }

func (p *Controller) anyOnHost(withDNS bool) bool {
	return slices.ContainsFunc(p.host.namespaces.All(), func(hostNS *hostcache.Namespace) bool {
		return slices.ContainsFunc(p.host.pods.OnHost.All(hostNS), func(host *corev1.Pod) bool {
			return isAgentsCopy(p.host.id, host) && !translate.Ended(host) &&
				(withDNS || !isDNS(hostNS.Name, host.Labels, translate.LabelKey("k8s-app")))
		})
	})
}

// choseItsNode reports whether a pod's node was not the host's choice. Only the API has the managed fields that this needs.
func choseItsNode(stored *corev1.Pod) bool {
	if owner := metav1.GetControllerOfNoCopy(stored); owner != nil && owner.Kind == "DaemonSet" {
		return true
	}
	// A binding has no field manager.
	namesNode := func(entry metav1.ManagedFieldsEntry) bool {
		var fields fieldpath.Set
		return entry.FieldsV1 != nil && fields.FromJSON(entry.FieldsV1.GetRawReader()) == nil &&
			fields.Has(fieldpath.MakePathOrDie("spec", "nodeName"))
	}
	return stored.Spec.SchedulerName != corev1.DefaultSchedulerName || slices.ContainsFunc(stored.ManagedFields, namesNode)
}
