package claims

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestARestrictionThatIsAddedToAVolumeKeepsNewPodsFromIt(t *testing.T) {
	host := fixture.Parse[corev1.PersistentVolumeClaim](t, "spec: {accessModes: [ReadWriteOnce]}")
	for _, c := range []struct{ mode, volume, want string }{
		{"ReadWriteOnce", "mountOptions: [noatime]", "<nil>"},
		{"ReadWriteOnce", "mountOptions: [ro]", `"ro" in mountOptions of the PersistentVolume "disk"`},
		{"ReadWriteOnce", "nodeAffinity: {}", `spec.nodeAffinity of the PersistentVolume "disk"`},
		{"ReadWriteOncePod", "", `ReadWriteOncePod in spec.accessModes of the PersistentVolume "disk"`},
	} {
		source := fixture.Parse[corev1.PersistentVolumeClaim](t, "spec: {accessModes: ["+c.mode+"]}")
		err := checkVolume(source, host, fixture.Parse[corev1.PersistentVolume](t, "{metadata: {name: disk}, spec: {"+c.volume+"}}"), nil)
		fixture.Same(t, c.mode+" "+c.volume, fixture.FieldAtFault(err), c.want)
	}
}

func TestANewPodGetsNoClaimThatTheSchedulerWouldRefuse(t *testing.T) {
	pod := fixture.Pod(t, "volumes: [{name: scratch, ephemeral: {}}, {name: data, persistentVolumeClaim: {claimName: data}}]")
	pod.Status.Phase = corev1.PodPending
	const refused = "status: {conditions: [{type: " + tenant.Domain + "/Synced, status: 'False', message: why}]}"
	const owned = "ownerReferences: [{uid: uid-1, controller: true}]"
	for claim, want := range map[string]string{
		"metadata: {name: data}": "",
		"metadata: {name: data, deletionTimestamp: '2026-01-01T00:00:00Z'}": "is being deleted",
		"{metadata: {name: data}, status: {phase: Lost}}":                   "has lost its volume",
		"{metadata: {name: data}, spec: {volumeName: disk}}":                "is not bound yet; if this lasts, see its Events",
		"metadata: {namespace: shop, name: web-scratch}":                    "was not created for this pod",
		"metadata: {namespace: shop, name: web-scratch, " + owned + "}":     "",
		refused: "is refused: why",
	} {
		fixture.Same(t, claim, WhyNotMountable(pod, fixture.Parse[corev1.PersistentVolumeClaim](t, claim)), want)
	}

	pod.Status.Phase = corev1.PodRunning
	const deleted = "metadata: {name: data, deletionTimestamp: '2026-01-01T00:00:00Z'}"
	for claim, want := range map[string]string{deleted: "", "{" + deleted + ", " + refused + "}": "is refused: why"} {
		fixture.Same(t, "after a sleep, "+claim, WhyNotMountable(pod, fixture.Parse[corev1.PersistentVolumeClaim](t, claim)), want)
	}
}
