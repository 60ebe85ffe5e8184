package pods

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/fit"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/syncerror"
)

const priorityIndex = "priority"

func indexPriority(source *corev1.Pod) []string {
	return []string{strconv.Itoa(int(priorityOf(source)))}
}

// makeRoom deletes pods of a lower priority, if that lets a waiting one fit.
func (r *room) makeRoom(ctx context.Context, hostNS *hostcache.Namespace, source, pod *corev1.Pod, entry waiter) error {
	candidates := r.preemptible(source)
	if len(candidates) == 0 {
		return nil
	}
	r.preempting.Lock()
	defer r.preempting.Unlock()
	entry.victims = r.chooseVictims(source, entry, candidates)
	victims := slices.DeleteFunc(candidates, func(candidate *corev1.Pod) bool {
		_, chosen := entry.victims[r.itemOf(candidate)]
		return !chosen
	})
	r.waiters.put(source, entry)
	return r.preemptAll(ctx, hostNS, source, pod, victims)
}

func (r *room) preemptAll(ctx context.Context, hostNS *hostcache.Namespace, source, pod *corev1.Pod, victims []*corev1.Pod) error {
	victims = slices.DeleteFunc(victims, func(victim *corev1.Pod) bool { return victim.DeletionTimestamp != nil })
	if len(victims) == 0 {
		return nil
	}
	// No pod must go for one that the host would refuse anyway. Its quota is the last thing that the host checks.
	if err := r.host.dryRun(ctx, hostNS, pod); err != nil && !syncerror.IsHostQuota(err) {
		r.waiters.remove(source)
		return err
	}
	for _, victim := range victims {
		if err := r.preempt(ctx, victim, source); err != nil {
			return err
		}
	}
	return nil
}

// preemptible returns the pods of a lower priority, in the order in which they are preempted.
func (r *room) preemptible(source *corev1.Pod) (lower []*corev1.Pod) {
	for _, value := range r.tenant.pods.Values(priorityIndex) {
		if priority, _ := strconv.Atoi(value); priority < int(priorityOf(source)) {
			lower = append(lower, r.tenant.pods.By(priorityIndex, value)...)
		}
	}
	now := r.clock.Now()
	lower = slices.DeleteFunc(lower, func(other *corev1.Pod) bool { return !mayPreempt(source, other, now) })
	slices.SortFunc(lower, fit.ComparePreemption)
	return lower
}

// chooseVictims allows for the pods that are leaving already, and for the waiters that will take their room.
func (r *room) chooseVictims(source *corev1.Pod, entry waiter, candidates []*corev1.Pod) map[quota.Item]time.Time {
	wanted, deadlines := map[quota.Item]corev1.ResourceList{entry.item: entry.usage}, map[quota.Item]time.Time{}
	for _, other := range r.waiters.from(priorityOf(source)) {
		if leaving := other.leaving(r.clock.Now()); len(leaving) > 0 {
			wanted[other.item] = other.usage
			maps.Copy(deadlines, leaving)
		}
	}
	// These come first. They may be gone from the tenant while the host still stops them.
	order := slices.Collect(maps.Keys(deadlines))
	for _, candidate := range candidates {
		item := r.itemOf(candidate)
		order, deadlines[item] = append(order, item), stuckAfter(candidate, r.clock.Now())
	}
	chosen, _ := r.meter.Victims(wanted, order)
	maps.DeleteFunc(deadlines, func(item quota.Item, _ time.Time) bool { return !slices.Contains(chosen, item) })
	return deadlines
}

func (r *room) preempt(ctx context.Context, victim, by *corev1.Pod) error {
	if err := r.tenant.setStatus(ctx, victim, podstatus.Preempted(victim.Status, metav1.NewTime(r.clock.Now()))); err != nil {
		return err
	}
	if err := r.tenant.remove(ctx, victim, nil); err != nil {
		return err
	}
	// As the scheduler does, it gives no name, which a reader of the victim's namespace may not be meant to know.
	r.tenant.recorder.Eventf(victim, corev1.EventTypeNormal, "Preempted", "Preempted by pod %s", by.UID)
	return nil
}

// stuckAfter returns when a pod counts as stuck. One that is not being deleted is taken to be deleted now.
func stuckAfter(pod *corev1.Pod, now time.Time) time.Time {
	if pod.DeletionTimestamp != nil {
		return pod.DeletionTimestamp.Add(time.Minute)
	}
	grace := min(ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0), hostpod.MaxGraceSeconds)
	return now.Add(time.Duration(grace)*time.Second + time.Minute)
}
