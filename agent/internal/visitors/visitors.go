// Package visitors finds out when a tenant's applications were last visited. Nestling is not in a visitor's path, so it goes by the
// kubelets' network counters of the exposed pods. Those do not say who the peer is: any traffic past probes and noise counts.
package visitors

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	statsv1 "k8s.io/kubelet/pkg/apis/stats/v1alpha1"
	"k8s.io/utils/clock"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/tenant"
)

const (
	// A kubelet has no new counters sooner than this.
	interval    = 10 * time.Second
	nodeTimeout = 15 * time.Second
	nodesAtOnce = 8
)

// Copies are the caches of the tenant's host objects. They are empty in an agent that only stands by.
type Copies struct {
	Namespaces *hostcache.Namespaces
	Pods       *hostcache.Cache[*corev1.Pod]
	Services   *hostcache.Cache[*corev1.Service]
	Ingresses  *hostcache.Cache[*networkingv1.Ingress]
	Routes     func(*hostcache.Namespace) []tenant.Route
}

// Watcher remembers the tenant's last visit.
type Watcher struct {
	ID     tenant.ID
	Clock  clock.Clock
	Copies Copies
	// Exports are the Services that the tenant's owner has opened to the host, under the tenant's names.
	Exports []types.NamespacedName
	// Summary returns the statistics of some of a node's pods.
	Summary func(ctx context.Context, node string, pods []tenant.StatsPod) (statsv1.Summary, error)

	// mutex guards known, which only Run changes.
	mutex sync.Mutex
	known history
}

// Run reads the exposed pods' counters until the context ends. It makes no request while there is no such pod.
func (w *Watcher) Run(ctx context.Context) {
	for ctx.Err() == nil {
		exposed := exposedPods(w.ID, w.Copies.read(), w.Exports)
		readings := w.readCounters(ctx, exposed)
		w.mutex.Lock()
		w.known = w.known.next(exposed, readings, w.Clock.Now())
		w.mutex.Unlock()
		select {
		case <-ctx.Done():
		case <-w.Clock.After(interval):
		}
	}
}

// LastVisit returns its time and the words for it. The time is zero if there has been none.
func (w *Watcher) LastVisit() (at time.Time, cause string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.known.lastVisit(w.Clock.Now()), "a visit to the pod " + w.known.visited.String()
}

func (c Copies) read() (host onHost) {
	for _, hostNS := range c.Namespaces.All() {
		for _, pod := range c.Pods.All(hostNS) {
			host.pods = append(host.pods, hostPod{pod, types.NamespacedName{Namespace: hostNS.Name, Name: pod.Name}})
		}
		host.services = append(host.services, c.Services.All(hostNS)...)
		host.ingresses = append(host.ingresses, c.Ingresses.All(hostNS)...)
		host.routes = append(host.routes, c.Routes(hostNS)...)
	}
	return host
}

// readCounters leaves out the pods of a node that does not answer.
func (w *Watcher) readCounters(ctx context.Context, pods []hostPod) map[types.UID]reading {
	byNode := map[string][]tenant.StatsPod{}
	for _, pod := range pods {
		asked := tenant.StatsPod{HostNamespace: pod.Namespace, Namespace: pod.source.Namespace, Name: pod.Name, UID: pod.UID}
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], asked)
	}
	var (
		asking errgroup.Group
		mutex  sync.Mutex
	)
	asking.SetLimit(nodesAtOnce)
	readings := map[types.UID]reading{}
	for node, asked := range byNode {
		asking.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, nodeTimeout)
			defer cancel()
			summary, err := w.Summary(ctx, node, asked)
			mutex.Lock()
			defer mutex.Unlock()
			for _, stats := range summary.Pods {
				if latest, found := readingOf(stats.Network); found {
					readings[types.UID(stats.PodRef.UID)] = latest
				}
			}
			return err
		})
	}
	if err := asking.Wait(); err != nil && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Cannot see the visitors of some pods, so the cluster may fall asleep while they use it")
	}
	return readings
}

// readingOf sums the interfaces of a pod that has none called eth0, which is the only one that the kubelet takes as the default.
func readingOf(network *statsv1.NetworkStats) (latest reading, found bool) {
	if network == nil {
		return reading{}, false
	}
	interfaces := network.Interfaces
	if network.RxBytes != nil {
		interfaces = []statsv1.InterfaceStats{network.InterfaceStats}
	}
	latest.at = network.Time.Time
	for _, one := range interfaces {
		if one.RxBytes != nil && one.TxBytes != nil {
			latest.total, found = latest.total.plus(traffic{float64(*one.RxBytes), float64(*one.TxBytes)}), true
		}
	}
	return latest, found
}
