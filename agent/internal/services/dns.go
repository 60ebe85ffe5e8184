package services

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
