package translate

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nestling.example/nestling/tenant"
)

// Policies returns the host ConfigMap that tells the manager of a namespace's NetworkPolicies. The manager
// confines them to the fence, so this only respells labels and namespaces.
func (t Tenant) Policies(
	namespace string, sources []*networkingv1.NetworkPolicy, namespaces []*corev1.Namespace,
) (*corev1.ConfigMap, error) {
	record := &corev1.ConfigMap{Data: map[string]string{}, ObjectMeta: metav1.ObjectMeta{
		Namespace: t.ID.HostNamespace(namespace), Name: tenant.PoliciesConfigMap,
		Labels: map[string]string{tenant.Label: string(t.ID), tenant.ManagedByLabel: tenant.ManagedBy},
	}}
	for _, source := range sources {
		spec := source.Spec.DeepCopy()
		spec.PodSelector = *t.Selector(&spec.PodSelector)
		// Rules for a direction that the policy does not name mean nothing.
		if !slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeIngress) {
			spec.Ingress = nil
		}
		if !slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) {
			spec.Egress = nil
		}
		for _, rule := range spec.Ingress {
			t.respell(rule.From, namespaces)
		}
		for _, rule := range spec.Egress {
			t.respell(rule.To, namespaces)
		}
		encoded, err := json.Marshal(spec)
		if err != nil {
			return nil, err
		}
		record.Data[source.Name] = string(encoded)
	}
	return record, nil
}

func (t Tenant) respell(peers []networkingv1.NetworkPolicyPeer, namespaces []*corev1.Namespace) {
	for i := range peers {
		peer := &peers[i]
		peer.PodSelector = t.Selector(peer.PodSelector)
		selector, err := metav1.LabelSelectorAsSelector(peer.NamespaceSelector)
		if peer.NamespaceSelector == nil || err == nil && selector.Empty() {
			continue
		}
		names := []string{string(t.ID)} // It names no namespace, and the list may not be empty.
		for _, namespace := range namespaces {
			if err == nil && selector.Matches(labels.Set(namespace.Labels)) {
				names = append(names, t.ID.HostNamespace(namespace.Name))
			}
		}
		slices.Sort(names)
		peer.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: names},
		}}
	}
}
