package delivery

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

func TestAPullSecretGoesIntoEachNamespaceAndACarrierOnlyIntoItsOwn(t *testing.T) {
	offer := shares.Offer{
		PullSecrets: []*corev1.Secret{{ObjectMeta: metav1.ObjectMeta{Name: "pull"}}},
		Carriers:    []*corev1.Secret{{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: "carrier"}}},
	}
	for namespace, want := range map[string][]string{"system": {"system/pull", "system/carrier"}, "web": {"web/pull"}} {
		var got []string
		for _, secret := range secretsFor(offer, namespace) {
			got = append(got, secret.Namespace+"/"+secret.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestAnAgentGetsNoRightOnAKindThatTheHostDoesNotGuard(t *testing.T) {
	config := effective.Config{Limits: tenant.Limits{Resources: []tenant.Resource{{Group: "db.test", Version: "v1", Plural: "databases"}}}}
	for _, isGuarded := range []bool{true, false} {
		config.KindsAreGuarded = isGuarded
		if rules := rulesFor(config); (len(rules) > 0) != isGuarded {
			t.Errorf("guarded: %t; got %v", isGuarded, rules)
		}
	}
}
