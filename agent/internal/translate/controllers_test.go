package translate_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
)

func balancerWith(annotations ...string) *corev1.Service {
	service := &corev1.Service{Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}}
	for _, annotation := range annotations {
		key, value, _ := strings.Cut(annotation, "=")
		metav1.SetMetaDataAnnotation(&service.ObjectMeta, key, value)
	}
	return service
}

func TestALoadBalancersAnnotationIsRefusedUnlessKnownToBeHarmless(t *testing.T) {
	const cloud = "service.beta.kubernetes.io/"
	// A running load balancer is taken away for a certain one, and a new one is refused for either.
	for want, annotations := range map[string][]string{
		"certain": {
			cloud + "aws-load-balancer-security-group-prefix-lists=pl-1", cloud + "alibaba-cloud-loadbalancer-acl-id=acl-1",
			cloud + "azure-deny-all-except-load-balancer-source-ranges=true", cloud + "do-loadbalancer-deny-rules=ip:192.0.2.1",
			"oci.oraclecloud.com/oci-network-security-groups=a", "service.cilium.io/src-ranges-policy=deny", "tailscale.com/tags=tag:a",
		},
		"refused": {
			cloud + "aws-load-balancer-type=external", cloud + "aws-load-balancer-type=nlb-ip", cloud + "azure-pls-name=a",
			cloud + "port_80_no_lb_rule=true", cloud + "oci-load-balancer-subnet1=a", cloud + "do-loadbalancer-certificate-name=a",
			"loadbalancer.openstack.org/floating-network-id=a", "service.cilium.io/type=LoadBalancer", "service.cilium.io/node=edge",
			"projectcalico.org/ipv4pools=office", "tailscale.com/expose=true", "svccontroller.k3s.cattle.io/tolerations=a",
			"metallb.io/not-invented-yet=a",
		},
		"dropped": {
			cloud + "aws-load-balancer-name=a", cloud + "aws-load-balancer-cross-zone-load-balancing-enabled=true",
			cloud + "aws-load-balancer-healthcheck-path=/", cloud + "aws-load-balancer-additional-resource-tags=a",
			cloud + "azure-load-balancer-health-probe-request-path=/", cloud + "port_80_health-probe_protocol=https",
			cloud + "do-loadbalancer-enable-proxy-protocol=true", "load-balancer.hetzner.cloud/location=fsn1",
			"loadbalancer.openstack.org/timeout-client-data=1", "cloud.google.com/neg={}", "metallb.io/ip-allocated-from-pool=a",
			"service.cilium.io/src-ranges-policy=allow", "networking.gke.io/load-balancer-type=External", "prometheus.io/scrape=true",
			"gateway.istio.io/controller-version=5", "notcilium.io/a=b",
		},
	} {
		for _, annotation := range annotations {
			got := "dropped"
			if dev.DroppedFromBalancer(translate.WithCertainRestrictions(balancerWith(annotation)), nil) != nil {
				got = "certain"
			} else if dev.DroppedFromBalancer(balancerWith(annotation), nil) != nil {
				got = "refused"
			}
			fixture.Same(t, annotation, got, want)
		}
	}
	const aws = "service.beta.kubernetes.io/aws-load-balancer-"
	public := balancerWith(aws+"type=external", aws+"scheme=internet-facing")
	fixture.Same(t, "AWS's own, made public", dev.DroppedFromBalancer(public, nil), nil)
}

func TestAnIngressControllersAnnotationIsRefusedUnlessKnownToBeHarmless(t *testing.T) {
	const nginx = "nginx.ingress.kubernetes.io/"
	for isRefused, annotations := range map[bool][]string{
		true: {
			"tailscale.com/tags=tag:a", "cloud.google.com/backend-config={}", "networking.istio.io/exportTo=.", "traefik.io/a=b",
			"projectcontour.io/tls-minimum-protocol-version=1.3", "appgw.ingress.kubernetes.io/rewrite-rule-set=a", "bunkerweb.io/a=b",
			"kubernetes.io/ingress.regional-static-ip-name=a", nginx + "proxy-ssl-name=a", nginx + "not-invented-yet=a",
		},
		false: {
			nginx + "rewrite-target=/", nginx + "use-regex=true", nginx + "proxy-read-timeout=60", nginx + "proxy-buffer-size=8k",
			nginx + "affinity=cookie", nginx + "session-cookie-name=a", nginx + "enable-cors=true", nginx + "cors-allow-origin=a",
			nginx + "proxy-request-buffering=off", "nginx.org/client-max-body-size=1m", "haproxy.org/timeout-server=1m",
			"konghq.com/strip-path=true", "projectcontour.io/response-timeout=1s", "alb.ingress.kubernetes.io/target-type=ip",
			"traefik.ingress.kubernetes.io/service.sticky.cookie=true", "cloud.google.com/neg={}", "networking.istio.io/exportTo=*",
			"kubernetes.io/tls-acme=true", "cert-manager.io/cluster-issuer=a", "external-dns.alpha.kubernetes.io/ttl=1",
			"meta.helm.sh/release-name=a", "link.argocd.argoproj.io/external-link=a", "prometheus.io/probe=true",
		},
	} {
		for _, annotation := range annotations {
			source := &networkingv1.Ingress{ObjectMeta: annotated(annotation)}
			fixture.Same(t, annotation, dev.DroppedFromIngress(source, &networkingv1.Ingress{}, nil) != nil, isRefused)
			isRead := !strings.HasPrefix(annotation, "tailscale.com/")
			fixture.Same(t, annotation+" on a backend", dev.DroppedFromBackend(balancerWith(annotation)) != nil, isRefused && isRead)
		}
	}
	source := &networkingv1.Ingress{ObjectMeta: annotated(nginx + "cors-allow-origin=a")}
	open := &networkingv1.Ingress{ObjectMeta: annotated(nginx + "enable-cors=true")}
	fixture.Same(t, "CORS without its origins", dev.DroppedFromIngress(source, open, nil) != nil, true)
}
