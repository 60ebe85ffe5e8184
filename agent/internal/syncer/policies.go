package syncer

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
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
	shared     *kinds.Shared
	sources    objects.View[*networkingv1.NetworkPolicy]
	namespaces objects.View[*corev1.Namespace]
	configMaps *hostcache.Cache[*corev1.ConfigMap]
	// host is not metered, because a full quota must not hold up a policy that denies.
	host kubernetes.Interface
}

func startPolicies(shared *kinds.Shared, core kinds.Core, namespaces objects.View[*corev1.Namespace], host kubernetes.Interface) {
	p := &policies{shared, core.NetworkPolicies, namespaces, core.ConfigMaps.OnHost, host}
	changed := shared.Queues.New("policies", 1, p.sync)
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
	shared.HostNamespaces.OnOpen(func(hostNS *hostcache.Namespace) { review(hostNS.Name) })
}

func (p *policies) sync(ctx context.Context, name queue.Key) error {
	hostNS := p.shared.HostNamespaces.Get(name.Name)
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
		_ = p.shared.Warn(excess, syncerror.New(translate.RefusedReason,
			"it allows nothing, because only a namespace's first %d NetworkPolicies by name do; merge some", tenant.MaxPolicies))
	}
	wanted, err := policyRecord(p.shared.Settings(), hostNS.Name, sources[:taken], p.namespaces.All())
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

// policyRecord returns the host ConfigMap that tells the manager of a namespace's NetworkPolicies. The manager
// confines them to what the tenant may reach, so this only translates labels and namespaces.
func policyRecord(
	settings translate.Tenant, namespace string, sources []*networkingv1.NetworkPolicy, namespaces []*corev1.Namespace,
) (*corev1.ConfigMap, error) {
	record := &corev1.ConfigMap{Data: map[string]string{}, ObjectMeta: metav1.ObjectMeta{
		Namespace: settings.ID.HostNamespace(namespace), Name: tenant.PoliciesConfigMap,
		Labels: map[string]string{tenant.Label: string(settings.ID), tenant.ManagedByLabel: tenant.ManagedBy},
	}}
	for _, source := range sources {
		spec := source.Spec.DeepCopy()
		spec.PodSelector = *settings.Selector(&spec.PodSelector)
		// Rules for a direction that the policy does not name mean nothing.
		if !slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			spec.Ingress = nil
		}
		if !slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			spec.Egress = nil
		}
		for _, rule := range spec.Ingress {
			translatePeers(settings, rule.From, namespaces)
		}
		for _, rule := range spec.Egress {
			translatePeers(settings, rule.To, namespaces)
		}
		encoded, err := json.Marshal(spec)
		if err != nil {
			return nil, err
		}
		record.Data[source.Name] = string(encoded)
	}
	return record, nil
}

func translatePeers(settings translate.Tenant, peers []networkingv1.NetworkPolicyPeer, namespaces []*corev1.Namespace) {
	for i := range peers {
		peer := &peers[i]
		peer.PodSelector = settings.Selector(peer.PodSelector)
		selector, err := metav1.LabelSelectorAsSelector(peer.NamespaceSelector)
		if peer.NamespaceSelector == nil || err == nil && selector.Empty() {
			continue
		}
		names := []string{string(settings.ID)} // It names no namespace, and the list may not be empty.
		for _, namespace := range namespaces {
			if err == nil && selector.Matches(labels.Set(namespace.Labels)) {
				names = append(names, settings.ID.HostNamespace(namespace.Name))
			}
		}
		slices.Sort(names)
		peer.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: names},
		}}
	}
}
