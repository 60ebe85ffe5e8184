package syncer

import (
	"context"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// liveSettings passes each change of the tenant's limits to the running syncer.
type liveSettings struct {
	current  atomic.Pointer[translate.Tenant]
	shared   *kinds.Shared
	partsFor func(tenant.Limits) []kinds.Part

	// mutex is held for a change.
	mutex sync.Mutex
	parts *kinds.Parts
	// syncing is nil while the agent only stands by, and then no part runs.
	syncing context.Context
}

// follow reads the agent's ConfigMap from the host's API, since the kubelet takes a minute to renew a file.
func (l *liveSettings) follow(ctx context.Context, host kubernetes.Interface) {
	read := func(item any) {
		config, err := tenant.ParseConfig([]byte(item.(*corev1.ConfigMap).Data[tenant.ConfigKey]))
		if err != nil {
			klog.FromContext(ctx).Error(err, "Keeping the previous limits")
			return
		}
		l.change(config)
	}
	config := l.current.Load().Config
	byName := fields.OneTermEqualSelector(metav1.ObjectNameField, config.ConfigMap)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(host.CoreV1().RESTClient(), "configmaps", config.Namespace, byName),
		ObjectType:    &corev1.ConfigMap{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: read, UpdateFunc: func(_, item any) { read(item) }},
	})
	informer.RunWithContext(ctx)
}

// change takes the fields that an agent follows as it runs.
func (l *liveSettings) change(config tenant.Config) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	next := *l.current.Load()
	sleepsAlike := config.Asleep == next.Asleep && config.IsIdle == next.IsIdle && config.WokeAt.Equal(next.WokeAt)
	if sleepsAlike && config.TokensFrom == next.TokensFrom && equality.Semantic.DeepEqual(config.Limits, next.Limits) {
		return
	}
	next.Limits, next.TokensFrom = config.Limits, config.TokensFrom
	next.Asleep, next.IsIdle, next.WokeAt = config.Asleep, config.IsIdle, config.WokeAt
	wanted := l.partsFor(next.Limits)
	// A part must not see the limits that end it. A published kind would take them as consent to move the tenant to its version.
	l.parts.StopAllBut(wanted)
	l.current.Store(&next)
	l.shared.Meter.SetHard(next.Quota(), l.shared.HostNamespaces.Recount)
	if l.syncing != nil {
		l.parts.Start(l.syncing, wanted)
	}
	l.shared.SettingsChanged()
}

func (l *liveSettings) startParts(ctx context.Context) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.syncing = ctx
	l.parts.Start(ctx, l.partsFor(l.current.Load().Limits))
}

func (l *liveSettings) stopParts() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.syncing = nil
	l.parts.StopAllBut(nil)
}
