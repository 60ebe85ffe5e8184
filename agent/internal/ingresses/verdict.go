package ingresses

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
)

// request is a tenant's Ingress, with what it names there.
type request struct {
	source ingress
	// unknownClass is the class that it names, if neither the host nor the tenant has that.
	unknownClass string
	// service returns nil for a backend that does not exist.
	service func(name string) *corev1.Service
}

// verdict says what the host is to serve: the wanted copy, or after a refusal the one that it has, unless that is withdrawn.
type verdict struct {
	wanted      ingress
	refusal     error
	isWithdrawn bool
}

// judge takes the host's copy, or nil. A refused change leaves that as it is, unless it would then lack a restriction.
func judge(settings translate.Tenant, asked request, host ingress) verdict {
	lacking := func(copied ingress) (mayServe bool, _ error) {
		err := errors.Join(checkClass(asked.unknownClass), settings.DroppedFromIngress(asked.source, copied, asked.service))
		return err == nil || host != nil && staysAsServed(settings, asked, copied), err
	}
	wanted, refusal := hostIngress(settings, asked.source)
	if refusal == nil {
		if host != nil {
			wanted.Annotations = labels.Merge(host.Annotations, wanted.Annotations)
			wanted.Finalizers = host.Finalizers
			wanted.Spec.IngressClassName = cmp.Or(wanted.Spec.IngressClassName, host.Spec.IngressClassName)
		}
		translate.PassAnnotations(&wanted.ObjectMeta, asked.source.Annotations, settings.Limits.IngressAnnotations)
		var mayServe bool
		mayServe, refusal = lacking(wanted)
		if refusal == nil {
			wanted.Annotations[checkedAnnotation] = "true"
		}
		if mayServe {
			return verdict{wanted: wanted}
		}
	}
	if host == nil {
		return verdict{refusal: refusal}
	}
	mayKeep, _ := lacking(host)
	return verdict{refusal: refusal, isWithdrawn: !mayKeep}
}

// checkClass refuses a class that could be one for internal callers. In a plain cluster nothing would serve the Ingress either.
func checkClass(unknown string) error {
	if unknown == "" {
		return nil
	}
	return translate.Refuse("spec.ingressClassName", fmt.Sprintf(
		"this cluster has no IngressClass %q; name one that `kubectl get ingressclasses` lists, or none for the host's", unknown))
}

// hostIngress returns the host's copy of a tenant's Ingress, without its annotations.
func hostIngress(settings translate.Tenant, source ingress) (ingress, error) {
	wanted := &networkingv1.Ingress{ObjectMeta: settings.Meta(source, source.Name), Spec: *source.Spec.DeepCopy()}
	if err := translate.ScreenSpec(&wanted.Spec); err != nil {
		return nil, err
	}
	for i, rule := range wanted.Spec.Rules {
		if err := requireHosts(settings, fmt.Sprintf("spec.rules[%d].host", i), rule.Host); err != nil {
			return nil, err
		}
	}
	for i, tls := range wanted.Spec.TLS {
		if err := requireHosts(settings, fmt.Sprintf("spec.tls[%d].hosts", i), tls.Hosts...); err != nil {
			return nil, err
		}
		if tls.SecretName != "" {
			wanted.Spec.TLS[i].SecretName = certificateName(tls.SecretName)
		}
	}
	if class := settings.Limits.IngressClassName; class != "" {
		wanted.Spec.IngressClassName = &class
	}
	return wanted, nil
}

func requireHosts(settings translate.Tenant, field string, names ...string) error {
	if len(names) == 0 || slices.Contains(names, "") {
		return translate.Refuse(field, "without a name it would take every other tenant's traffic; set one")
	}
	for _, name := range names {
		if err := settings.RequireHostname(field, name); err != nil {
			return err
		}
	}
	return nil
}

// classOf returns the class that an Ingress names, in either way.
func classOf(source ingress) string {
	return cmp.Or(ptr.Deref(source.Spec.IngressClassName, ""), source.Annotations[networkingv1beta1.AnnotationIngressClass])
}
