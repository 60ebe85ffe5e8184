// Package apiservers knows which of a tenant's API servers can take requests. That is not the same as a ready pod: the pod also has
// the controller manager, and its kubelet learns of a start up to two seconds late.
package apiservers

import (
	"context"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/lru"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

const (
	probeInterval = 25 * time.Millisecond
	// After this long, the kubelet's two seconds do not matter.
	longestProbing = 20 * time.Second
)

// Serving is what is known of a tenant's API servers.
type Serving struct {
	// Addresses are the sorted IPs of those that take requests.
	Addresses []string
	// PublishNotReady is set if the API's Services are to lead to pods that are not ready too.
	PublishNotReady bool
}

// Prober asks the API servers that are starting.
type Prober struct {
	lifetime context.Context
	// serves has an *atomic.Bool for each container that has been probed.
	serves  *lru.Cache
	changes chan event.GenericEvent
}

// NewProber returns one whose probes end with the context.
func NewProber(lifetime context.Context) *Prober {
	return &Prober{lifetime, lru.New(1 << 12), make(chan event.GenericEvent)}
}

// Started enqueues a pod whose API server has begun to serve.
func (p *Prober) Started(enqueue handler.EventHandler) source.Source {
	return source.Channel(p.changes, enqueue)
}

// Observe looks at a tenant's pods.
func (p *Prober) Observe(ctx context.Context, t parts.Tenant) (Serving, error) {
	pods, err := workload.Pods(ctx, t.Set, tenant.APIServer)
	if err != nil {
		return Serving{}, err
	}
	hasRun := ptr.Deref(t.Plane.Status.Initialization.ControlPlaneInitialized, false)
	return servingOf(pods, hasRun, func(pod *corev1.Pod) bool { return p.servesEarly(ctx, t, pod) }), nil
}

// servingOf asks servesEarly only while no API server is ready, so that a rollout waits for the whole check.
func servingOf(pods []corev1.Pod, hasRun bool, servesEarly func(*corev1.Pod) bool) (serving Serving) {
	anyPod := func(is func(*corev1.Pod) bool) bool {
		return slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return is(&pod) })
	}
	serves, isStarting := workload.APIServerIsReady, !anyPod(workload.APIServerIsReady)
	if hasRun && isStarting {
		serves = servesEarly
	}
	for _, pod := range pods {
		if serves(&pod) {
			serving.Addresses = append(serving.Addresses, pod.Status.PodIP)
		}
	}
	slices.Sort(serving.Addresses)
	allServe := len(pods) > 0 && len(serving.Addresses) == len(pods)
	switch {
	case allServe && len(pods) == 1:
		// No other pod could answer, and so a crash of its controller manager changes nothing, even while the manager is away.
		serving.PublishNotReady = true
	case !anyPod(workload.IsReady):
		// On the first start nobody calls but the agent, which waits by itself.
		serving.PublishNotReady = !hasRun || !isStarting || allServe
	}
	return serving
}

// servesEarly reports whether a container that has yet to pass its startup probe takes requests. The first call starts to find out.
func (p *Prober) servesEarly(ctx context.Context, t parts.Tenant, pod *corev1.Pod) bool {
	container := workload.StatusOf(pod, tenant.APIServer)
	if pod.DeletionTimestamp != nil || pod.Status.PodIP == "" || container.State.Running == nil {
		return false
	}
	if known, found := p.serves.Get(container.ContainerID); found {
		// The kubelet reports a start a moment before readiness.
		age := t.Set.Host.Clock.Since(container.State.Running.StartedAt.Time)
		isStarting := !ptr.Deref(container.Started, false) || age < longestProbing
		return isStarting && known.(*atomic.Bool).Load()
	}
	if ptr.Deref(container.Started, false) {
		return false
	}
	login, err := certs.AgentClient(ctx, t.Set.Host, t.Set.Cluster)
	if err != nil {
		return false
	}
	login.ServerName = t.Set.Cluster.ServiceHost(tenant.APIServer)
	caller := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{TLSClientConfig: login, Proxy: http.ProxyFromEnvironment}}
	serves := &atomic.Bool{}
	p.serves.Add(container.ContainerID, serves)
	go func() {
		defer caller.CloseIdleConnections()
		if p.probe(caller, pod.Status.PodIP) == nil {
			serves.Store(true)
			p.announce(pod)
		}
	}()
	return false
}

func (p *Prober) probe(caller *http.Client, ip string) error {
	address := "https://" + net.JoinHostPort(ip, strconv.Itoa(tenant.APIServerPort)) + tenant.ServingPath
	return wait.PollUntilContextTimeout(p.lifetime, probeInterval, longestProbing, true, func(ctx context.Context) (bool, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil {
			return false, err
		}
		request.Header.Set("User-Agent", tenant.ManagerUserAgent)
		response, err := caller.Do(request)
		if err == nil {
			_ = response.Body.Close()
		}
		return err == nil && response.StatusCode == http.StatusOK, nil
	})
}

func (p *Prober) announce(pod client.Object) {
	select {
	case p.changes <- event.GenericEvent{Object: pod}:
	case <-p.lifetime.Done():
	}
}
