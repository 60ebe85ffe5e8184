package syncer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// policies tells the manager of the tenant's NetworkPolicies, a namespace at a time.
type policies struct {
	*kinds.Shared
	sources    objects.View[*networkingv1.NetworkPolicy]
	namespaces objects.View[*corev1.Namespace]
	configMaps *hostcache.Cache[*corev1.ConfigMap]
	// host is not metered, because a full quota must not hold up a policy that denies.
	host kubernetes.Interface
}

func startPolicies(shared *kinds.Shared, core kinds.Core, namespaces objects.View[*corev1.Namespace], host kubernetes.Interface) {
	p := &policies{shared, core.NetworkPolicies, namespaces, core.ConfigMaps.OnHost, host}
	changed := p.Queues.New("policies", 1, p.sync)
	review := func(namespace string) { changed.Add(queue.Key{Name: namespace}) }
	p.sources.OnChange(func(source *networkingv1.NetworkPolicy) { review(source.Namespace) })
	// A policy may pick its peers by their namespaces' labels.
	namespaces.OnChange(func(*corev1.Namespace) {
		for _, source := range p.sources.All() {
			review(source.Namespace)
		}
	})
	p.configMaps.OnChange(func(hostNS *hostcache.Namespace, host *corev1.ConfigMap) {
		if host.Name == tenant.PoliciesConfigMap {
			review(hostNS.Name)
		}
	})
	p.HostNamespaces.OnOpen(func(hostNS *hostcache.Namespace) { review(hostNS.Name) })
}

func (p *policies) sync(ctx context.Context, name queue.Key) error {
	hostNS := p.HostNamespaces.Get(name.Name)
	if hostNS == nil {
		return nil
	}
	sources := p.sources.In(hostNS.Name)
	if len(sources) > 0 {
		if err := p.configMaps.Watch(ctx, hostNS); err != nil {
			return err
		}
	}
	slices.SortFunc(sources, func(a, b *networkingv1.NetworkPolicy) int { return cmp.Compare(a.Name, b.Name) })
	taken := min(len(sources), tenant.MaxPolicies)
	for _, excess := range sources[taken:] {
		_ = p.Warn(excess, syncerror.New(translate.RefusedReason,
			"it allows nothing, because only a namespace's first %d NetworkPolicies by name do; merge some", tenant.MaxPolicies))
	}
	wanted, err := p.Policies(hostNS.Name, sources[:taken], p.namespaces.All())
	current, onHost := p.configMaps.Get(hostNS, tenant.PoliciesConfigMap), p.host.CoreV1().ConfigMaps(hostNS.HostName)
	switch {
	case err != nil:
	case current == nil && taken > 0:
		_, err = onHost.Create(ctx, wanted, metav1.CreateOptions{})
	case current != nil && !maps.Equal(current.Data, wanted.Data):
		wanted.ResourceVersion = current.ResourceVersion
		_, err = onHost.Update(ctx, wanted, metav1.UpdateOptions{})
	}
	return err
}
