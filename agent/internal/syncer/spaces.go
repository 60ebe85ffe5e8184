package syncer

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/translate"
)

// space is the agent's view of the host namespace that stands for one tenant namespace. The agent may
// not watch the host as a whole, so each has caches of its own. They hold foreign objects too, which is
// how it knows that a name is taken.
type space struct {
	name, hostName string
	uid            types.UID
	stop           context.CancelFunc
	filled         atomic.Bool
	// owner is the host namespace, as the controller of its pods. A drain takes only pods that have one,
	// and losing this one takes nothing that would not go anyway.
	owner metav1.OwnerReference

	pods       view[*corev1.Pod]
	secrets    view[*corev1.Secret]
	configMaps view[*corev1.ConfigMap]
	events     view[*corev1.Event]
	services   view[*corev1.Service]
	claims     view[claim]
	slices     view[*discoveryv1.EndpointSlice]
	budgets    view[*policyv1.PodDisruptionBudget]
	ingresses  view[ingress]
	feeds      []*feed
}

// spaces holds the space of each namespace that the manager has granted.
type spaces struct {
	*Syncer
	lifetime context.Context
	mutex    sync.RWMutex
	open     map[string]*space
}

// get returns a namespace's space, or nil while its caches are not full.
func (s *spaces) get(namespace string) *space {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	if space := s.open[namespace]; space != nil && space.filled.Load() {
		return space
	}
	return nil
}

// set opens the space of the namespace with this UID, and closes any other of that name.
func (s *spaces) set(namespace string, uid types.UID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if current := s.open[namespace]; current != nil {
		if current.uid == uid {
			return
		}
		current.stop()
		delete(s.open, namespace)
	}
	if uid != "" {
		s.open[namespace] = s.start(namespace, uid)
	}
}

func (s *spaces) start(namespace string, uid types.UID) *space {
	ctx, stop := context.WithCancel(s.lifetime)
	opened := &space{name: namespace, hostName: s.ID.HostNamespace(namespace), uid: uid, stop: stop}
	s.meters.forget(opened.hostName)
	m, core := s.meters, s.host.CoreV1().RESTClient()
	opened.events = feedOf(opened, core, "events", &corev1.Event{})
	opened.pods = counted(m, feedOf(opened, core, "pods", &corev1.Pod{}), translate.PodUsage)
	opened.services = counted(m, feedOf(opened, core, "services", &corev1.Service{}), translate.ServiceUsage)
	opened.claims = counted(m, feedOf(opened, core, "persistentvolumeclaims", &corev1.PersistentVolumeClaim{}), translate.ClaimUsage)
	opened.secrets = counted(m, feedOf(opened, core, "secrets", &corev1.Secret{}), translate.CopyUsage)
	opened.configMaps = counted(m, feedOf(opened, core, "configmaps", &corev1.ConfigMap{}), translate.CopyUsage)
	opened.slices = counted(m, feedOf(opened, s.host.DiscoveryV1().RESTClient(), "endpointslices", &discoveryv1.EndpointSlice{}), translate.CopyUsage)
	opened.budgets = counted(m, feedOf(opened, s.host.PolicyV1().RESTClient(), "poddisruptionbudgets", &policyv1.PodDisruptionBudget{}), translate.CopyUsage)
	opened.ingresses = counted(m, feedOf(opened, s.host.NetworkingV1().RESTClient(), "ingresses", &networkingv1.Ingress{}), translate.CopyUsage)
	go func() {
		// This also waits until the host knows of the agent's new rights, before which informers would back off.
		err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			host, err := s.host.CoreV1().Namespaces().Get(ctx, opened.hostName, metav1.GetOptions{})
			if err == nil {
				opened.owner = *metav1.NewControllerRef(host, corev1.SchemeGroupVersion.WithKind("Namespace"))
				opened.owner.BlockOwnerDeletion = nil
			}
			return err == nil, nil
		})
		if err != nil || !opened.fill(ctx) {
			return
		}
		opened.filled.Store(true)
		for _, watcher := range s.watchers {
			watcher.watch(opened)
		}
	}()
	return opened
}

// fill starts the feeds, and waits until they and the quota know of all that is there.
func (s *space) fill(ctx context.Context) bool {
	var filled []cache.DoneChecker
	for _, f := range s.feeds {
		go f.controller.RunWithContext(ctx)
		filled = append(filled, f.controller.HasSyncedChecker())
	}
	return cache.WaitFor(ctx, "", filled...)
}

// key returns the key of the tenant's object with this name.
func (s *space) key(name string) key { return key{Namespace: s.name, Name: name} }
