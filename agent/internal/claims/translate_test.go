package claims

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

var dev = fixture.Tenant()

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	return fixture.Parse[T](t, text)
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	fixture.Same(t, what, got, want)
}

func TestEachSideKeepsItsOwnViewOfWhetherAClaimIsUnused(t *testing.T) {
	claim := func(conditions string) *corev1.PersistentVolumeClaim {
		return parse[corev1.PersistentVolumeClaim](t, "status: {phase: Bound, conditions: ["+conditions+"]}")
	}
	const unused, used, resizing = "{type: Unused, status: 'True'}", "{type: Unused, status: 'False'}", "{type: Resizing, status: 'True'}"
	for _, c := range []struct{ tenant, host, want string }{
		{unused, "", unused}, {"", unused, ""}, {used, unused, used}, {unused, resizing, unused + "," + resizing},
		{resizing + "," + unused, resizing, resizing + "," + unused}, {resizing + "," + unused, "", unused},
	} {
		same(t, c.tenant+" under "+c.host, claimStatus(claim(c.tenant), claim(c.host)), claim(c.want).Status)
	}
}

func TestAClaimReachesOnlyWhatIsItsOwnOnTheHost(t *testing.T) {
	narrow := dev
	narrow.Limits.StorageClasses = tenant.Allowed{"standard"}
	const named, snapshot = "storageClassName: standard, ", "apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot"
	for spec, want := range map[string]string{
		named + "dataSourceRef: {kind: PersistentVolumeClaim, name: a}":                   "<nil>",
		named + "dataSourceRef: {" + snapshot + ", name: a}":                              "<nil>",
		named + "dataSourceRef: {apiGroup: a.test, kind: PersistentVolumeClaim, name: a}": "spec.dataSourceRef",
		"storageClassName: ''":      "spec.storageClassName",
		"storageClassName: premium": "spec.storageClassName",
	} {
		_, err := hostClaim(narrow, parse[corev1.PersistentVolumeClaim](t, "spec: {"+spec+"}"), nil, nil)
		same(t, spec, fixture.FieldAtFault(err), want)
	}
	own := parse[storagev1.StorageClass](t, "{metadata: {name: standard}, parameters: {hostClass: premium}}")
	_, err := hostClaim(narrow, parse[corev1.PersistentVolumeClaim](t, "spec: {storageClassName: standard}"), own, nil)
	same(t, "through a class of its own", fixture.FieldAtFault(err), `parameters.hostClass of the StorageClass "standard"`)
}

func TestTheTenantSeesItsOwnClassAndClaimOnAVolume(t *testing.T) {
	source := parse[corev1.PersistentVolumeClaim](t, "{metadata: {namespace: shop, name: data, uid: u}, spec: {storageClassName: own}}")
	host := withPolicy(parse[corev1.PersistentVolumeClaim](t,
		"{spec: {volumeName: disk, storageClassName: fast}, status: {capacity: {storage: 2Gi}, accessModes: [ReadWriteOnce]}}"), deletes)
	same(t, "the volume", volumeFor(dev.ID, source, host).Spec, *parse[corev1.PersistentVolumeSpec](t, `{
		capacity: {storage: 2Gi}, accessModes: [ReadWriteOnce], storageClassName: own, persistentVolumeReclaimPolicy: Delete,
		csi: {driver: nestling.cluster.x-k8s.io, volumeHandle: disk},
		claimRef: {apiVersion: v1, kind: PersistentVolumeClaim, namespace: shop, name: data, uid: u}}`))
	same(t, "one that is left over", leftOverVolume(dev.ID, source, host).Spec.PersistentVolumeReclaimPolicy, keeps)
	same(t, "one without a note", volumeFor(dev.ID, source, source).Spec.PersistentVolumeReclaimPolicy, keeps)
	bound := boundClaim(source, host)
	same(t, "the claim", fmt.Sprintf("%s %s %t", bound.Spec.VolumeName, *bound.Spec.StorageClassName, wasBound(bound)), "disk own true")
	same(t, "a claim without a class", *boundClaim(&corev1.PersistentVolumeClaim{}, host).Spec.StorageClassName, "fast")
	again := askingFor(bound, "other")
	same(t, "one that asks again", fmt.Sprintf("%s %t %t", again.Spec.VolumeName, hasFinalizer(again), hadVolume(again)), "other true false")
}

func TestAHostClaimIsResizedOnlyIfItsVolumeDoesNotSuffice(t *testing.T) {
	for _, c := range []struct {
		wanted, asked, has string
		want               bool
	}{{"1", "1", "1", false}, {"2", "1", "1", true}, {"2", "2", "1", false}, {"1", "3", "3", false}, {"2", "9", "2", true}} {
		source := parse[corev1.PersistentVolumeClaim](t, "spec: {resources: {requests: {storage: "+c.wanted+"Gi}}}")
		host := parse[corev1.PersistentVolumeClaim](t,
			"{spec: {resources: {requests: {storage: "+c.asked+"Gi}}}, status: {capacity: {storage: "+c.has+"Gi}}}")
		same(t, fmt.Sprint(c), needsResize(source, host), c.want)
	}
}
