package shares

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

const nameTheNamespaces = "pick the namespaces by their labels, or all of them by " +
	"matchExpressions: [{key: " + corev1.LabelMetadataName + ", operator: Exists}]"

// sharesSecretsWithAll reports whether a share has Secrets and a selector that may have been left empty by mistake.
func sharesSecretsWithAll(spec infrav1.NestedShareSpec) bool {
	selector := spec.NamespaceSelector
	return len(spec.Secrets) > 0 && selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

// hadSecret serves format v2, in which such a share was accepted. A tenant that has its Secret keeps it, and no other gets it.
// It takes the name of the carrier or of the pull Secret.
func (o *offering) hadSecret(ctx context.Context, name string) (had bool, err error) {
	if o.id != "" {
		onHost := metav1.ObjectMeta{Namespace: o.id.HostNamespace(tenant.CarrierNamespace), Name: name}
		had, err = o.host.Find(ctx, &corev1.Secret{ObjectMeta: onHost})
	}
	return had, err
}
