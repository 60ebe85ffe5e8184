package translate

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// IngressSource is a tenant's Ingress, with what it names there.
type IngressSource struct {
	Ingress *networkingv1.Ingress
	// UnknownClass is the class that it names, if neither the host nor the tenant has that.
	UnknownClass string
	// Service returns nil for a backend that does not exist.
	Service func(name string) *corev1.Service
}

// IngressVerdict says what the host is to serve: this Copy, or after a Refusal the copy that it has, unless that is Withdrawn.
type IngressVerdict struct {
	Copy      *networkingv1.Ingress
	Refusal   error
	Withdrawn bool
}

// JudgeIngress takes the host's copy, or nil. A refused change leaves that as it is, unless it would then lack a restriction.
func (t Tenant) JudgeIngress(source IngressSource, host *networkingv1.Ingress) IngressVerdict {
	lacking := func(copied *networkingv1.Ingress) (mayServe bool, _ error) {
		err := errors.Join(checkIngressClass(source.UnknownClass), t.DroppedFromIngress(source.Ingress, copied, source.Service))
		return err == nil || host != nil && t.staysAsServed(source, copied), err
	}
	wanted, refusal := t.Ingress(source.Ingress)
	if refusal == nil {
		if host != nil {
			wanted.Annotations = labels.Merge(host.Annotations, wanted.Annotations)
			wanted.Finalizers = host.Finalizers
			wanted.Spec.IngressClassName = cmp.Or(wanted.Spec.IngressClassName, host.Spec.IngressClassName)
		}
		PassAnnotations(&wanted.ObjectMeta, source.Ingress.Annotations, t.Limits.IngressAnnotations)
		var mayServe bool
		mayServe, refusal = lacking(wanted)
		if refusal == nil {
			wanted.Annotations[checkedAnnotation] = "true"
		}
		if mayServe {
			return IngressVerdict{Copy: wanted}
		}
	}
	if host == nil {
		return IngressVerdict{Refusal: refusal}
	}
	mayKeep, _ := lacking(host)
	return IngressVerdict{Refusal: refusal, Withdrawn: !mayKeep}
}

// checkIngressClass refuses a class that could be one for internal callers. In a plain cluster nothing would serve the Ingress either.
func checkIngressClass(unknown string) error {
	if unknown == "" {
		return nil
	}
	return &Refusal{"spec.ingressClassName", fmt.Sprintf(
		"this cluster has no IngressClass %q; name one that `kubectl get ingressclasses` lists, or none for the host's", unknown)}
}
