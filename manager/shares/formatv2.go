package shares

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

// addSecretOfFormatV2 is addSecret for a share with an empty selector, which only format v2 accepted. A tenant that has the Secret
// keeps it, and no other gets it.
func (o *offering) addSecretOfFormatV2(ctx context.Context, shared infrav1.SharedSecret, source *corev1.Secret) (err error) {
	target, had := targetMeta(shared.SharedObject), false
	name := tenant.CarrierName(kindOf(source), target.Namespace, target.Name)
	if shared.Usage == infrav1.SecretUsageImagePull {
		name = pullSecretName(source)
	}
	if o.id != "" {
		onHost := metav1.ObjectMeta{Namespace: o.id.HostNamespace(tenant.CarrierNamespace), Name: name}
		had, err = o.host.Find(ctx, &corev1.Secret{ObjectMeta: onHost})
	}
	if had {
		o.addSecret(shared, source)
	} else {
		o.addProblem("its namespaceSelector is empty, so no further cluster gets the Secret %s; %s", nameOf(source), nameTheNamespaces)
	}
	return err
}
