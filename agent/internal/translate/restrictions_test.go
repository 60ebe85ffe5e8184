package translate_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
)

func annotated(annotation string) metav1.ObjectMeta {
	key, value, _ := strings.Cut(annotation, "=")
	return metav1.ObjectMeta{Name: "web", Annotations: map[string]string{key: value}}
}

func TestALoadBalancerIsRefusedIfARestrictionWouldBeDropped(t *testing.T) {
	for annotation, refused := range map[string]bool{
		"service.beta.kubernetes.io/aws-load-balancer-internal=true":            true,
		"service.beta.kubernetes.io/aws-load-balancer-scheme=internal":          true,
		"service.beta.kubernetes.io/aws-load-balancer-ssl-cert=arn":             true,
		"service.beta.kubernetes.io/aws-load-balancer-subnets=subnet-1":         true,
		"service.beta.kubernetes.io/azure-allowed-ip-ranges=10.0.0.0/8":         true,
		"networking.gke.io/load-balancer-type=Internal":                         true,
		"service.beta.kubernetes.io/alibaba-cloud-loadbalancer-address-type=in": true,
		"load-balancer.hetzner.cloud/disable-public-network=true":               true,
		"metallb.io/address-pool=office":                                        true,
		"lbipam.cilium.io/ips=10.0.0.9":                                         true,
		"cloud.example/private=yes":                                             true,

		"service.beta.kubernetes.io/aws-load-balancer-internal=false":              false,
		"service.beta.kubernetes.io/aws-load-balancer-scheme=internet-facing":      false,
		"service.beta.kubernetes.io/aws-load-balancer-type=nlb":                    false,
		"service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout=60":  false,
		"service.beta.kubernetes.io/load-balancer-source-ranges=10.0.0.0/8":        false,
		"service.kubernetes.io/topology-mode=Auto":                                 false,
		"external-dns.alpha.kubernetes.io/internal-hostname=shop.internal.example": false,
		"meta.helm.sh/release-name=auth":                                           false,
		"example.test/author=team-a":                                               false,
	} {
		source := &corev1.Service{ObjectMeta: annotated(annotation), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer}}
		fixture.Same(t, annotation, dev.DroppedFromBalancer(source, nil) != nil, refused)
		fixture.Same(t, annotation+", which the host has", dev.DroppedFromBalancer(source, source.Annotations), nil)
		fixture.Same(t, annotation+", which the host has with another value",
			dev.DroppedFromBalancer(source, annotated(annotation+"x").Annotations) != nil, refused)
		source.Spec.Type = corev1.ServiceTypeClusterIP
		fixture.Same(t, annotation+" without a load balancer", dev.DroppedFromBalancer(source, nil), nil)
	}
}

func TestAnIngressIsRefusedIfARestrictionWouldBeDropped(t *testing.T) {
	const spec = "{rules: [{http: {paths: [{backend: {service: {name: web}}}]}}]}"
	none := func(string) *corev1.Service { return nil }
	for annotation, refused := range map[string]bool{
		"nginx.ingress.kubernetes.io/auth-url=https://login.test":       true,
		"nginx.ingress.kubernetes.io/whitelist-source-range=10.0.0.0/8": true,
		"nginx.ingress.kubernetes.io/configuration-snippet=deny all;":   true,
		"nginx.ingress.kubernetes.io/force-ssl-redirect=true":           true,
		"nginx.ingress.kubernetes.io/limit-rps=5":                       true,
		"traefik.ingress.kubernetes.io/router.middlewares=a-b@crd":      true,
		"traefik.ingress.kubernetes.io/router.entrypoints=office":       true,
		"alb.ingress.kubernetes.io/scheme=internal":                     true,
		"kubernetes.io/ingress.allow-http=false":                        true,
		"konghq.com/plugins=key":                                        true,
		"haproxy.org/allow-list=10.0.0.0/8":                             true,

		"nginx.ingress.kubernetes.io/proxy-body-size=8m":    false,
		"nginx.ingress.kubernetes.io/ssl-redirect=false":    false,
		"traefik.ingress.kubernetes.io/router.priority=9":   false,
		"cert-manager.io/private-key-algorithm=ECDSA":       false,
		"kubernetes.io/ingress.class=nginx":                 false,
		"argocd.argoproj.io/tracking-id=auth:Ingress:login": false,
	} {
		plain := &networkingv1.Ingress{Spec: *fixture.Parse[networkingv1.IngressSpec](t, spec)}
		source := &networkingv1.Ingress{ObjectMeta: annotated(annotation), Spec: plain.Spec}
		backend := func(string) *corev1.Service { return &corev1.Service{ObjectMeta: annotated(annotation)} }
		fixture.Same(t, annotation, dev.DroppedFromIngress(source, plain, none) != nil, refused)
		fixture.Same(t, annotation+", which the host has", dev.DroppedFromIngress(source, source, none), nil)
		fixture.Same(t, annotation+" on a backend", dev.DroppedFromIngress(plain, plain, backend) != nil, refused)
	}
}
