package agent

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/syncer"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// liveSyncer is the syncer that has the tenant's present limits. New limits get a new syncer, which counts the
// quota and looks at every object again, while the agent's servers and their streams go on.
type liveSyncer struct{ atomic.Pointer[syncer.Syncer] }

// run syncs until the context ends. Each syncer calls prepare once its caches are full.
func (l *liveSyncer) run(ctx context.Context, host kubernetes.Interface, prepare func(context.Context)) {
	next := l.Load()
	changes := watchConfig(ctx, host, next.Config)
	for ctx.Err() == nil {
		running, config := next, next.Config
		lifetime, stop := context.WithCancel(ctx)
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			running.Run(lifetime, func() {
				if lifetime.Err() == nil {
					l.Store(running)
					prepare(lifetime)
				}
			})
		}()
		for ctx.Err() == nil && config.TokensFrom == running.TokensFrom && equality.Semantic.DeepEqual(config.Limits, running.Limits) {
			select {
			case changed := <-changes:
				config.Limits, config.TokensFrom = changed.Limits, changed.TokensFrom
			case <-ctx.Done():
			}
		}
		stop()
		<-ended
		next = running.Successor(config)
	}
}

// watchConfig reads the agent's ConfigMap from the host's API, since the kubelet takes a minute to renew a file.
func watchConfig(ctx context.Context, host kubernetes.Interface, config tenant.Config) <-chan tenant.Config {
	changes := make(chan tenant.Config)
	send := func(item any) {
		changed, err := tenant.ParseConfig([]byte(item.(*corev1.ConfigMap).Data[tenant.ConfigKey]))
		if err != nil {
			klog.FromContext(ctx).Error(err, "Keeping the previous limits")
			return
		}
		select {
		case changes <- changed:
		case <-ctx.Done():
		}
	}
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, config.ConfigMap)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(host.CoreV1().RESTClient(), "configmaps", config.Namespace, byName),
		ObjectType:    &corev1.ConfigMap{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: send, UpdateFunc: func(_, item any) { send(item) }},
	})
	go informer.RunWithContext(ctx)
	return changes
}

func (l *liveSyncer) tenant() translate.Tenant { return l.Load().Tenant }

func (l *liveSyncer) checkIngress(source *networkingv1.Ingress) error {
	return l.Load().CheckIngress(source)
}

func (l *liveSyncer) checkPod(ctx context.Context, pod *corev1.Pod) error {
	return l.Load().Pods.Check(ctx, pod)
}

func (l *liveSyncer) checkDebuggers(ctx context.Context, pod, old *corev1.Pod) error {
	return l.Load().Pods.CheckDebuggers(ctx, pod, old)
}

func (l *liveSyncer) noteRetain(ctx context.Context, old *corev1.PersistentVolume) error {
	return l.Load().NoteRetain(ctx, old)
}

// reserve waits for the next syncer if it meets one that has stopped.
func (l *liveSyncer) reserve(ctx context.Context, service, old *corev1.Service, dryRun bool) error {
	err := hostcache.ErrClosed
	_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		err = l.Load().Services.Reserve(ctx, service, old, dryRun)
		return !errors.Is(err, hostcache.ErrClosed), nil
	})
	return err
}

func (l *liveSyncer) podsIn(namespace string) []*corev1.Pod { return l.Load().Pods.PodsIn(namespace) }

func (l *liveSyncer) Locate(ctx context.Context, namespace, name string) (string, bool, error) {
	return l.Load().Pods.Locate(ctx, namespace, name)
}

func (l *liveSyncer) BoundPods() []corev1.Pod { return l.Load().Pods.BoundPods() }

// overdueMetric adds what the queues' own metrics do not show.
func (l *liveSyncer) overdueMetric() prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "nestling_agent_token_renewal_overdue_seconds",
		Help: "For how long the most overdue of the running pods' tokens has been due for renewal. It is due at half its life.",
	}, func() float64 { return l.Load().Pods.LongestOverdue().Seconds() })
}
