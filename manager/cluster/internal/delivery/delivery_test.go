package delivery

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/internal/platform"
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

func TestASharedServiceStaysOpenOnlyAtTheAddressAndPortsThatWereDelivered(t *testing.T) {
	ports := func(numbers ...int32) (all []corev1.ServicePort) {
		for _, number := range numbers {
			all = append(all, corev1.ServicePort{Port: number, Protocol: corev1.ProtocolTCP})
		}
		return all
	}
	carrier := func(address string, numbers ...int32) corev1.Secret {
		alias := &corev1.Service{Spec: corev1.ServiceSpec{ExternalName: address, Ports: ports(numbers...)}}
		return *tenant.NewID("team", "dev").Carrier("Service", alias)
	}
	offered := carrier("db", 1, 2)
	offer := shares.Offer{Carriers: []*corev1.Secret{&offered}, Services: map[string]platform.Balancer{offered.Name: {Ports: ports(1, 2)}}}
	for name, c := range map[string]struct {
		delivered corev1.Secret
		want      []corev1.ServicePort
		isNew     bool
	}{
		"unchanged":        {offered, ports(1, 2), false},
		"not delivered":    {corev1.Secret{}, nil, true},
		"another Service":  {carrier("other", 1, 2), nil, true},
		"a new port":       {carrier("db", 2, 3), ports(2), true},
		"only other ports": {carrier("db", 3), nil, true},
	} {
		delivered := map[string]corev1.Secret{c.delivered.Name: c.delivered}
		got, isOpen := servicesAmong(delivered, offer)[offered.Name]
		if isOpen != (c.want != nil) || !slices.Equal(got.Ports, c.want) {
			t.Errorf("%s: open: %t, with %v", name, isOpen, got.Ports)
		}
		if why := whyWithheld(effective.Config{Inputs: effective.Inputs{Offer: offer}}, delivered); (len(why) > 0) != c.isNew {
			t.Errorf("%s: the status says %q", name, why)
		}
	}
}
