package pods

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// tenantSide reads and writes the tenant's pods.
type tenantSide struct {
	pods     objects.View[*corev1.Pod]
	client   kubernetes.Interface
	recorder record.EventRecorder
	// warn shows a SyncError as an Event, and returns it.
	warn func(runtime.Object, error) error
}

// read asks the API, and not the cache.
func (t tenantSide) read(ctx context.Context, namespace, name string) (*corev1.Pod, error) {
	return t.client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
}

// setStatus is objects.SetStatus without the deep copy, since it runs at every change of every pod.
func (t tenantSide) setStatus(ctx context.Context, source *corev1.Pod, status corev1.PodStatus) error {
	if equality.Semantic.DeepEqual(status, source.Status) {
		return nil
	}
	updated := *source
	updated.Status = status
	_, err := t.client.CoreV1().Pods(source.Namespace).UpdateStatus(ctx, &updated, metav1.UpdateOptions{})
	return err
}

func (t tenantSide) remove(ctx context.Context, source *corev1.Pod, graceSeconds *int64) error {
	return objects.Remove(ctx, t.client.CoreV1().Pods(source.Namespace), source, graceSeconds)
}

// hostSide reads and writes the host's pods.
type hostSide struct {
	id         tenant.ID
	clock      clock.PassiveClock
	namespaces *hostcache.Namespaces
	pods       *kinds.Kind[*corev1.Pod]
	standsFor  func(host, source metav1.Object) bool
	// refusal turns the host's refusal of a write into a SyncError.
	refusal func(error) error
}

func newHostSide(shared *kinds.Shared, pods *kinds.Kind[*corev1.Pod]) hostSide {
	return hostSide{
		id: shared.ID, clock: shared.Clock, namespaces: shared.HostNamespaces, pods: pods,
		standsFor: shared.StandsFor, refusal: shared.HostRefusal,
	}
}

func (h hostSide) api(hostNS *hostcache.Namespace) objects.API[*corev1.Pod] {
	return h.pods.HostAPI(hostNS)
}

// dryRun returns nil if the host would take a pod, and keep all that confines it.
func (h hostSide) dryRun(ctx context.Context, hostNS *hostcache.Namespace, pod *corev1.Pod) error {
	stored, err := h.api(hostNS).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if err != nil {
		return h.refusal(err)
	}
	if err := hostpod.CheckKept(pod, stored); err != nil {
		return syncerror.Refused(err)
	}
	return nil
}

// refresh touches a source's host pod, because the kubelet notices a changed Secret or ConfigMap only about once a minute.
func (h hostSide) refresh(ctx context.Context, hostNS *hostcache.Namespace, source *corev1.Pod) error {
	host := h.pods.CopyOf(source)
	if host == nil || translate.Ended(host) {
		return nil
	}
	data, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		UID: host.UID, Annotations: map[string]string{hostpod.RefreshAnnotation: h.clock.Now().UTC().Format(time.RFC3339Nano)},
	}})
	if err != nil {
		return err
	}
	_, err = h.api(hostNS).Patch(ctx, host.Name, types.MergePatchType, data, metav1.PatchOptions{})
	return client.IgnoreNotFound(err)
}
