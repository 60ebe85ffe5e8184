package translate

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestNoServiceTakesTheAddressOfTheHostsDNS(t *testing.T) {
	onEKS := dev
	onEKS.HostNameservers = []string{"10.100.0.10"}
	for spec, want := range map[string]bool{
		"clusterIP: 10.100.0.10":               true,
		"clusterIPs: ['fd00::1', 10.100.0.10]": true,
		"clusterIP: 10.100.0.11":               false,
	} {
		_, err := onEKS.Service(&corev1.Service{Spec: *parse[corev1.ServiceSpec](t, spec)})
		_, refused := errors.AsType[*Refusal](err)
		same(t, spec+" is refused", refused, want)
	}
}

func TestEachSideKeepsItsOwnWordOnWhetherAClaimIsUnused(t *testing.T) {
	claim := func(conditions string) *corev1.PersistentVolumeClaim {
		return parse[corev1.PersistentVolumeClaim](t, "status: {phase: Bound, conditions: ["+conditions+"]}")
	}
	const unused, used, resizing = "{type: Unused, status: 'True'}", "{type: Unused, status: 'False'}", "{type: Resizing, status: 'True'}"
	for _, c := range []struct{ tenant, host, want string }{
		{unused, "", unused}, {"", unused, ""}, {used, unused, used}, {unused, resizing, unused + "," + resizing},
		{resizing + "," + unused, resizing, resizing + "," + unused}, {resizing + "," + unused, "", unused},
	} {
		same(t, c.tenant+" under "+c.host, ClaimStatus(claim(c.tenant), claim(c.host)), claim(c.want).Status)
	}
}
