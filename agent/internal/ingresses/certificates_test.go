package ingresses

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
)

func TestAnIngressNamesNoSecretButACheckedCopy(t *testing.T) {
	served := fixture.Tenant()
	served.Limits.Hostnames = tenant.Allowed{"*"}
	for _, name := range []string{"web", tenant.PullSecret} {
		source := fixture.Parse[networkingv1.Ingress](t, "spec: {tls: [{hosts: [a.test], secretName: "+name+"}]}")
		wanted, err := hostIngress(served, source)
		if got := wanted.Spec.TLS[0].SecretName; err != nil || !strings.HasPrefix(got, "nestling.tls.") || translate.CopyName(got) == got {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestACertificateMayNameOnlyTheTenantsHosts(t *testing.T) {
	served := fixture.Tenant()
	served.Limits.Hostnames = tenant.Allowed{"*.dev.test"}
	authority, err := pki.NewAuthority("test", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	// The first name is the common name.
	for names, want := range map[string]bool{
		"shop Shop.dev.test": true, "a.dev.test *.dev.test": true,
		"shop a.dev.test bank.test": false, "bank.test a.dev.test": false, "shop *.test": false, "shop 10.0.0.1": false,
	} {
		words := strings.Fields(names)
		pair, err := authority.Issue(pki.Request{CommonName: words[0], Hosts: words[1:]}, time.Now(), time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		_, err = hostCertificate(served, &corev1.Secret{Data: map[string][]byte{corev1.TLSCertKey: pair.CertPEM}})
		if (err == nil) != want {
			t.Errorf("%s: got %v", names, err)
		}
	}
}
