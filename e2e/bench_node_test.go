package e2e

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
)

// simulated is the name of a node that has no container runtime, and of its label and taint.
const simulated = "simulated"

func simulatedPod(namespace, name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: corev1.PodSpec{
		NodeSelector: map[string]string{simulated: "true"}, Tolerations: []corev1.Toleration{{Key: simulated, Operator: "Exists"}},
		Containers: []corev1.Container{{Name: "c", Image: busybox}},
	}}
}

func (c *cluster) core(b *testing.B) *corev1client.CoreV1Client {
	config := rest.CopyConfig(c.Config)
	config.Timeout, config.ContentType = 0, runtime.ContentTypeProtobuf
	return must(corev1client.NewForConfig(config))(b)
}

// follow calls back for each object that is there, comes or changes, until the context ends.
func follow[T runtime.Object](ctx context.Context, source cache.ListerWatcher, kind T, changed func(T)) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: source, ObjectType: kind,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(item any) { changed(item.(T)) }, UpdateFunc: func(_, item any) { changed(item.(T)) },
		},
	})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
}

// mounts has the Secrets that there are, and the pods that wait for one. A kubelet starts no pod without its token.
type mounts struct {
	mutex   sync.Mutex
	present sets.Set[cache.ObjectName]
	waiting map[cache.ObjectName]*corev1.Pod
}

func (m *mounts) haveAllFor(pod *corev1.Pod) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, volume := range pod.Spec.Volumes {
		for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
			if source.Secret == nil {
				continue
			}
			if name := cache.NewObjectName(pod.Namespace, source.Secret.Name); !m.present.Has(name) {
				m.waiting[name] = pod
				return false
			}
		}
	}
	return true
}

func (m *mounts) add(secret *corev1.Secret, retry func(*corev1.Pod)) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	name := cache.MetaObjectToName(secret)
	m.present.Insert(name)
	if m.waiting[name] != nil {
		retry(m.waiting[name])
		delete(m.waiting, name)
	}
}

// simulateNode gives the host a node with room for any number of pods. Its kubelet says that a pod runs as soon as it could start.
func simulateNode(b *testing.B) {
	api := host.core(b)
	room := corev1.ResourceList{"pods": resource.MustParse("10k"), "cpu": resource.MustParse("1k"), "memory": resource.MustParse("1P")}
	nodeLabels := map[string]string{simulated: "true", corev1.LabelOSStable: "linux", verifiesImagePulls: "true"}
	must(api.Nodes().Create(b.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: simulated, Labels: nodeLabels},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: simulated, Effect: corev1.TaintEffectNoSchedule}}},
		Status:     corev1.NodeStatus{Capacity: room},
	}, metav1.CreateOptions{}))(b)
	ctx, stop := context.WithCancel(context.WithoutCancel(b.Context()))
	work := workqueue.NewTyped[*corev1.Pod]()
	b.Cleanup(func() {
		stop()
		work.ShutDown()
		host.Kubectl(b, "delete", "node", simulated)
	})
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		ready := `{"type": "Ready", "status": "True", "lastHeartbeatTime": "` + time.Now().UTC().Format(time.RFC3339) + `"}`
		_, _ = api.Nodes().PatchStatus(ctx, simulated, []byte(`{"status": {"conditions": [`+ready+`]}}`)) // The next one may get through.
	}, 15*time.Second)
	volumes := &mounts{present: sets.New[cache.ObjectName](), waiting: map[cache.ObjectName]*corev1.Pod{}}
	follow(ctx, cache.NewListWatchFromClient(api.RESTClient(), "secrets", "", fields.Everything()), &corev1.Secret{},
		func(secret *corev1.Secret) { volumes.add(secret, work.Add) })
	onNode := fields.OneTermEqualSelector("spec.nodeName", simulated)
	follow(ctx, cache.NewListWatchFromClient(api.RESTClient(), "pods", "", onNode), &corev1.Pod{}, work.Add)
	for range 10 {
		go func() {
			// A write that is lost shows as a benchmark that does not end.
			for pod, ended := work.Get(); !ended; pod, ended = work.Get() {
				if pods := api.Pods(pod.Namespace); pod.DeletionTimestamp != nil {
					_ = pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
				} else if pod.Status.Phase == corev1.PodPending && volumes.haveAllFor(pod) {
					const running = `{"status": {"phase": "Running"}}`
					_, _ = pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(running), metav1.PatchOptions{}, "status")
				}
				work.Done(pod)
			}
		}()
	}
	eventually(b, func() error {
		if taints := host.Get(b, "node/"+simulated, "{.spec.taints[*].key}"); taints != simulated {
			return errors.New("the node has the taints " + taints)
		}
		return nil
	})
}
