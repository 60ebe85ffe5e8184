package translate

import (
	"cmp"
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/utils/ptr"
)

// Ingress returns the host's copy of a tenant's Ingress, without its annotations.
func (t Tenant) Ingress(source *networkingv1.Ingress) (*networkingv1.Ingress, error) {
	ingress := &networkingv1.Ingress{ObjectMeta: t.Meta(source, source.Name), Spec: *source.Spec.DeepCopy()}
	err := ScreenSpec(&ingress.Spec)
	requireHost := func(field, host string) {
		if host == "" {
			err = cmp.Or(err, error(&Refusal{field, "without a name it would take every other tenant's traffic; set one"}))
		}
		err = cmp.Or(err, t.RequireHostname(field, host))
	}
	for i, rule := range ingress.Spec.Rules {
		requireHost(fmt.Sprintf("spec.rules[%d].host", i), rule.Host)
	}
	for i := range ingress.Spec.TLS {
		tls := &ingress.Spec.TLS[i]
		if len(tls.Hosts) == 0 {
			requireHost(fmt.Sprintf("spec.tls[%d].hosts", i), "")
		}
		for _, host := range tls.Hosts {
			requireHost(fmt.Sprintf("spec.tls[%d].hosts", i), host)
		}
		if tls.SecretName != "" {
			tls.SecretName = CertificateName(tls.SecretName)
		}
	}
	if class := t.Limits.IngressClassName; class != "" {
		ingress.Spec.IngressClassName = &class
	}
	return ingress, err
}

// IngressClass returns the class that an Ingress names, in either way.
func IngressClass(source *networkingv1.Ingress) string {
	return cmp.Or(ptr.Deref(source.Spec.IngressClassName, ""), source.Annotations[networkingv1beta1.AnnotationIngressClass])
}
