// Package activity finds out whether anybody uses the tenant. It sees requests as the API server's audit events, the only
// place that has both the user and the client.
package activity

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/tenant"
)

const (
	heartbeat = 20 * time.Second
	// After this long without any event, some may have been lost.
	longestSilence = 3*heartbeat + 5*time.Second
)

// Tracker remembers the tenant's last use.
type Tracker struct {
	ID           tenant.ID
	IgnoredUsers tenant.Allowed
	Clock        clock.Clock
	// Pods returns all of the tenant's.
	Pods func() []*corev1.Pod
	// AnyOnHost reports whether one of them still runs there.
	AnyOnHost func() bool
	// LastVisit, if set, tells of the visitors of its applications.
	LastVisit func() (at time.Time, cause string)

	streams atomic.Int32
	mutex   sync.Mutex
	known   tenant.Activity
	heardAt time.Time
}

// Run makes a request now and then until the context ends. Its audit event shows that no events are being lost.
func (t *Tracker) Run(ctx context.Context, api rest.Interface) {
	for ctx.Err() == nil {
		_ = api.Get().AbsPath(tenant.HeartbeatPath).Timeout(heartbeat).MaxRetries(0).Do(ctx).Error() // Only its event matters.
		// This notes work that may have ended by the time the manager asks.
		t.current()
		select {
		case <-ctx.Done():
		case <-t.Clock.After(heartbeat):
		}
	}
}

// CountStreams wraps the kubelet API, whose exec, attach and port-forward streams are all upgraded connections.
func (t *Tracker) CountStreams(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Upgrade") != "" {
			t.streams.Add(1)
			defer t.streams.Add(-1)
		}
		next.ServeHTTP(w, r)
	}
}

// ServeAudit is the API server's audit webhook.
func (t *Tracker) ServeAudit(w http.ResponseWriter, r *http.Request) {
	var events auditv1.EventList
	if err := json.NewDecoder(r.Body).Decode(&events); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	t.hear(events.Items)
}

// ServeActivity answers the manager.
func (t *Tracker) ServeActivity(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	answer := t.current()
	answer.HasPods = t.AnyOnHost()
	_ = json.NewEncoder(w).Encode(answer)
}

func (t *Tracker) hear(events []auditv1.Event) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	now := t.Clock.Now()
	if now.Sub(t.heardAt) > longestSilence {
		t.known.WatchedSince = now
	}
	t.heardAt = now
	for _, event := range events {
		if t.isUse(event) {
			t.known.UsedAt, t.known.Cause = now, fmt.Sprintf("a request by %.320s", event.User.Username)
		} else if t.startsJob(event) {
			t.known.UsedAt, t.known.Cause = now, "a new Job in the namespace "+event.ObjectRef.Namespace
		}
	}
}

// startsJob is how a CronJob's short run is seen, whose pod may come and go between two looks.
func (t *Tracker) startsJob(event auditv1.Event) bool {
	target := event.ObjectRef
	isJob := target != nil && target.APIGroup == batchv1.GroupName && target.Resource == "jobs"
	isRefused := event.ResponseStatus != nil && event.ResponseStatus.Code >= http.StatusBadRequest
	return isJob && event.Verb == "create" && !isRefused && !t.IgnoredUsers.Has(event.User.Username)
}

// isUse reports whether a request is a person's or a pipeline's.
func (t *Tracker) isUse(event auditv1.Event) bool {
	name, client := event.User.Username, event.UserAgent
	// A proxy in the tenant, such as Rancher's, acts for a person.
	if person := event.ImpersonatedUser; person != nil && !strings.HasPrefix(person.Username, "system:") {
		return !t.IgnoredUsers.Has(name) && !t.IgnoredUsers.Has(person.Username)
	}
	_, isPod := event.User.Extra[serviceaccount.PodNameKey]
	isController := strings.HasPrefix(name, serviceaccount.MakeUsername(metav1.NamespaceSystem, "")) &&
		strings.HasPrefix(client, "kube-controller-manager/")
	isProvider := client == tenant.ManagerUserAgent || strings.Contains(client, " cluster.x-k8s.io/")
	isOwn := name == "" || slices.Contains(t.ID.OwnUsers(), name)
	return !isPod && !isController && !isProvider && !isOwn && !t.IgnoredUsers.Has(name)
}

// current returns the last use. Work that a sleep would end counts as use for as long as it lasts.
func (t *Tracker) current() tenant.Activity {
	var work string
	pods := t.Pods()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	now := t.Clock.Now()
	if t.streams.Load() > 0 {
		work = "an open exec, attach or port-forward"
	} else if i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return podstatus.IsAtWork(pod, now) }); i >= 0 {
		work = fmt.Sprintf("the pod %s/%s, which would not start again", pods[i].Namespace, pods[i].Name)
	}
	for _, pod := range pods {
		// A node's clock may be ahead.
		if end := finishedAt(pod); end.After(t.known.UsedAt) && !end.After(now) {
			t.known.UsedAt, t.known.Cause = end, fmt.Sprintf("the pod %s/%s, which ran until then", pod.Namespace, pod.Name)
		}
	}
	if t.LastVisit != nil {
		if at, cause := t.LastVisit(); at.After(t.known.UsedAt) {
			t.known.UsedAt, t.known.Cause = at, cause
		}
	}
	if work != "" {
		t.known.UsedAt, t.known.Cause = now, work
	} else if i := slices.IndexFunc(pods, hasOwnFiles); i >= 0 {
		work = fmt.Sprintf("the emptyDir of the pod %s/%s, which has no controller", pods[i].Namespace, pods[i].Name)
	}
	t.known.AtStake = work
	if now.Sub(t.heardAt) > longestSilence {
		t.known.WatchedSince = time.Time{}
	}
	return t.known
}

// hasOwnFiles is true of a running bare pod with files that a reboot would keep, and a sleep would not. A controller's pod must
// be able to do without them.
func hasOwnFiles(pod *corev1.Pod) bool {
	isOnDisk := func(volume corev1.Volume) bool {
		return volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumDefault
	}
	return metav1.GetControllerOfNoCopy(pod) == nil && pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil &&
		slices.ContainsFunc(pod.Spec.Volumes, isOnDisk)
}

// finishedAt returns when the last container has ended by itself in a pod that is meant to end, or zero.
func finishedAt(pod *corev1.Pod) (last time.Time) {
	if pod.Status.Reason == podstatus.SleptReason {
		return last
	}
	for _, container := range pod.Status.ContainerStatuses {
		ended := container.State.Terminated
		if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && ended != nil && ended.FinishedAt.After(last) {
			last = ended.FinishedAt.Time
		}
	}
	return last
}
