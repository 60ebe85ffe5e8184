package services

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/translate"
)

// DNSIP returns the address of the tenant's DNS, if it has one yet.
func (c *Controller) DNSIP() string {
	hostNS := c.host.namespaces.Get(DNSService.Namespace)
	if hostNS == nil {
		return ""
	}
	host := c.host.services.Get(hostNS, DNSService.Name)
	if host == nil || !c.host.id.Owns(host) || host.Spec.ClusterIP == corev1.ClusterIPNone {
		return ""
	}
	return host.Spec.ClusterIP
}

// OnDNSChange calls back when DNSIP may have changed.
func (c *Controller) OnDNSChange(changed func()) {
	c.host.services.OnChange(func(hostNS *hostcache.Namespace, host *corev1.Service) {
		if hostNS.Key(host.Name) == DNSService {
			changed()
		}
	})
}

// reserveDNS takes the address ahead of the DNS addon, so that a new tenant's first pods need not wait for that.
func (c *Controller) reserveDNS(ctx context.Context, t translate.Tenant, hostNS *hostcache.Namespace) error {
	reservation, err := hostService(t, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: DNSService.Namespace, Name: DNSService.Name},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Ports: []corev1.ServicePort{{Port: 53}}},
	})
	if err != nil {
		return err
	}
	_, err = c.host.api(hostNS).Create(ctx, reservation, metav1.CreateOptions{})
	return err
}

func selectsReadyPod(service *corev1.Service, pods []*corev1.Pod) bool {
	selector := labels.SelectorFromValidatedSet(service.Spec.Selector)
	isReady := func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	}
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return selector.Matches(labels.Set(pod.Labels)) && slices.ContainsFunc(pod.Status.Conditions, isReady)
	})
}
