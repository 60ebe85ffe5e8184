package translate_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/translate"
)

func TestARefusalNamesTheFieldByItsPath(t *testing.T) {
	for spec, want := range map[string]string{
		"{containers: [{name: a, resources: {limits: {cpu: 1}}}], resourceClaims: []}": "<nil>",
		"{hostPID: true}": "spec.hostPID",
		"{volumes: [{name: a, emptyDir: {}}, {name: b, hostPath: {path: /}}]}":      "spec.volumes[1].hostPath",
		"{containers: [{name: a, livenessProbe: {tcpSocket: {port: 1, host: b}}}]}": "spec.containers[0].livenessProbe.tcpSocket.host",
	} {
		fixture.Same(t, spec, fixture.FieldAtFault(translate.ScreenSpec(fixture.Parse[corev1.PodSpec](t, spec))), want)
	}
}

func TestAFieldForTheTenantAloneIsDropped(t *testing.T) {
	spec := &corev1.PodSpec{ServiceAccountName: "admin", PriorityClassName: "system-node-critical", Hostname: "web"}
	fixture.Same(t, "refusal", fixture.FieldAtFault(translate.ScreenSpec(spec)), "<nil>")
	fixture.Same(t, "spec", spec, &corev1.PodSpec{Hostname: "web"})
}

func TestATypeThatIsNotListedIsRefused(t *testing.T) {
	fixture.Same(t, "refusal", fixture.FieldAtFault(translate.ScreenSpec(&corev1.NodeSpec{})), "spec")
}
