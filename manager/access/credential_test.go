package access

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/tenant"
)

func TestADeletionWaitsForAnUnreachableClusterWhileThereIsAccessToEnd(t *testing.T) {
	now := time.Now()
	for name, test := range map[string]struct {
		validUntil      time.Time
		foreign, nested bool
	}{
		"no token was ever issued": {},
		"a token is valid":         {now.Add(time.Second), true, true},
		"all tokens have expired":  {now.Add(-time.Second), false, true},
	} {
		for isNested, want := range map[bool]bool{false: test.foreign, true: test.nested} {
			if got := mustRevoke(test.validUntil, isNested, now); got != want {
				t.Errorf("%s, and nested is %t: got %t", name, isNested, got)
			}
		}
	}
}

func TestATokenFromBeforeAKeyRotationIsDue(t *testing.T) {
	secret := &corev1.Secret{Data: map[string][]byte{grant.ArgoConfigKey: []byte(`{"bearerToken": "held"}`)}}
	tenant.NoteTokensFrom(&secret.ObjectMeta, 1000)
	for tokensFrom, want := range map[int64]string{0: "held", 1000: "held", 1001: ""} {
		if got := heldToken(secret, tokensFrom); got != want {
			t.Errorf("from %d: got %q, want %q", tokensFrom, got, want)
		}
	}
}

func TestAnOwnerNamesASecretOnlyInItsOwnNamespace(t *testing.T) {
	for _, test := range []struct {
		secretName meta.ObjectName
		argo       *infrav1.ArgoCD
		want       string
	}{
		{"", nil, "team/ci"},
		{"chosen", nil, "team/chosen"},
		{"argocd-secret", &infrav1.ArgoCD{Namespace: "argocd"}, "argocd/nestling-" + string(tenant.NewID("team", "dev"))},
	} {
		credential := &addonsv1.NestedCredential{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "ci"}}
		credential.Spec.ClusterRef.Name, credential.Spec.SecretName = "dev", test.secretName
		if got := placementOf(credential, test.argo).secret.String(); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

func TestStraysAreLookedForOnlyInAClusterThatRunsAndIsNotPaused(t *testing.T) {
	owners := []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: clusterv1.ClusterKind, Name: "dev"}}
	for _, test := range []struct {
		owners     []metav1.OwnerReference
		conditions string
		want       bool
	}{
		{owners, "Available", true}, {owners, "", false}, {owners, "Available Paused", false}, {nil, "Available", false},
	} {
		plane := &controlplanev1.NestedControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: "team", OwnerReferences: test.owners}}
		for condition := range strings.FieldsSeq(test.conditions) {
			conditions.Set(plane, metav1.Condition{Type: condition, Status: metav1.ConditionTrue})
		}
		if got := isActive(plane); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
