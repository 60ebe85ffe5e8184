package translate

import (
	"cmp"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"nestling.example/nestling/tenant"
)

func TestAnIngressIsServedKeptOrWithdrawn(t *testing.T) {
	served := dev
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
		verdict := served.JudgeIngress(IngressSource{source, c.class, func(string) *corev1.Service { return nil }}, host)
		got := "refuse"
		switch {
		case verdict.Copy != nil:
			got = "serve"
		case verdict.Withdrawn:
			got = "withdraw"
		case host != nil:
			got = "keep"
		}
		same(t, name, got, c.want)
		same(t, name+" has a refusal", verdict.Refusal != nil, c.want != "serve")
	}
}
