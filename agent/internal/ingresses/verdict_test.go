package ingresses

import (
	"cmp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func annotated(annotation string) metav1.ObjectMeta {
	key, value, _ := strings.Cut(annotation, "=")
	return metav1.ObjectMeta{Name: "web", Annotations: map[string]string{key: value}}
}

func TestAnIngressIsServedKeptOrWithdrawn(t *testing.T) {
	served := fixture.Tenant()
	served.Limits.Hostnames, served.Limits.IngressAnnotations = tenant.Allowed{"shop.test"}, tenant.Allowed{"ingress.test/auth"}
	const (
		checked, former = checkedAnnotation + "=true", "a=b"
		login, redirect = "nginx.ingress.kubernetes.io/auth-url=x", "nginx.ingress.kubernetes.io/ssl-redirect=true"
	)
	for name, c := range map[string]struct{ annotation, hostname, class, onHost, want string }{
		"a new one":                         {want: "serve"},
		"a new one with a listed login":     {annotation: "ingress.test/auth=x", want: "serve"},
		"a new one with a login":            {annotation: login, want: "refuse"},
		"a new one with a redirect":         {annotation: redirect, want: "refuse"},
		"a new one with an unknown class":   {class: "nginx", want: "refuse"},
		"a refused name":                    {hostname: "bank.test", onHost: checked, want: "keep"},
		"a refused name and a listed login": {hostname: "bank.test", annotation: "ingress.test/auth=x", onHost: checked, want: "withdraw"},
		"a redirect is added":               {annotation: redirect, onHost: checked, want: "withdraw"},
		"an unknown class is added":         {class: "nginx", onHost: checked, want: "withdraw"},
		"v2 with a redirect":                {annotation: redirect, onHost: former, want: "serve"},
		"v2 with it and a refused name":     {annotation: redirect, hostname: "bank.test", onHost: former, want: "keep"},
		"v2 with a login":                   {annotation: login, onHost: former, want: "withdraw"},
		"v2 with an unknown class":          {class: "nginx", onHost: former, want: "serve"},
		"v2 with an internal class":         {class: "nginx-internal", onHost: former, want: "withdraw"},
	} {
		source := &networkingv1.Ingress{ObjectMeta: annotated(cmp.Or(c.annotation, former))}
		source.Spec.Rules = []networkingv1.IngressRule{{Host: cmp.Or(c.hostname, "shop.test")}}
		var host *networkingv1.Ingress
		if c.onHost != "" {
			host = &networkingv1.Ingress{ObjectMeta: annotated(c.onHost)}
		}
		judged := judge(served, request{source, c.class, func(string) *corev1.Service { return nil }}, host)
		got := "refuse"
		switch {
		case judged.wanted != nil:
			got = "serve"
		case judged.isWithdrawn:
			got = "withdraw"
		case host != nil:
			got = "keep"
		}
		fixture.Same(t, name, got, c.want)
		fixture.Same(t, name+" has a refusal", judged.refusal != nil, c.want != "serve")
	}
}

func TestEveryRuleAndCertificateOfAnIngressNamesAnAllowedHost(t *testing.T) {
	served := fixture.Tenant()
	served.Limits.Hostnames = tenant.Allowed{"shop.test"}
	for spec, want := range map[string]string{
		"rules: [{host: shop.test}], tls: [{hosts: [shop.test]}]": "<nil>",
		"rules: [{host: shop.test}, {}]":                          "spec.rules[1].host",
		"rules: [{host: bank.test}]":                              "spec.rules[0].host",
		"tls: [{secretName: web}]":                                "spec.tls[0].hosts",
		"tls: [{hosts: [shop.test, bank.test]}]":                  "spec.tls[0].hosts",
		"defaultBackend: {service: {name: web}}":                  "spec.defaultBackend",
	} {
		_, err := hostIngress(served, fixture.Parse[networkingv1.Ingress](t, "spec: {"+spec+"}"))
		fixture.Same(t, spec, fixture.FieldAtFault(err), want)
	}
}
