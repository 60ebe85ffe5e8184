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

func TestEachSideKeepsItsOwnViewOfWhetherAClaimIsUnused(t *testing.T) {
	claim := func(conditions string) *corev1.PersistentVolumeClaim {
		return fixture.Parse[corev1.PersistentVolumeClaim](t, "status: {phase: Bound, conditions: ["+conditions+"]}")
	}
	const unused, used, resizing = "{type: Unused, status: 'True'}", "{type: Unused, status: 'False'}", "{type: Resizing, status: 'True'}"
	for _, c := range []struct{ tenant, host, want string }{
		{unused, "", unused}, {"", unused, ""}, {used, unused, used}, {unused, resizing, unused + "," + resizing},
		{resizing + "," + unused, resizing, resizing + "," + unused}, {resizing + "," + unused, "", unused},
	} {
		fixture.Same(t, c.tenant+" under "+c.host, claimStatus(claim(c.tenant), claim(c.host)), claim(c.want).Status)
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
		_, err := hostClaim(narrow, fixture.Parse[corev1.PersistentVolumeClaim](t, "spec: {"+spec+"}"), nil, nil)
		fixture.Same(t, spec, fixture.FieldAtFault(err), want)
	}
	own := fixture.Parse[storagev1.StorageClass](t, "{metadata: {name: standard}, parameters: {hostClass: premium}}")
	_, err := hostClaim(narrow, fixture.Parse[corev1.PersistentVolumeClaim](t, "spec: {storageClassName: standard}"), own, nil)
	fixture.Same(t, "through a class of its own", fixture.FieldAtFault(err), `parameters.hostClass of the StorageClass "standard"`)
}

func TestTheTenantSeesItsOwnClassAndClaimOnAVolume(t *testing.T) {
	source := fixture.Parse[corev1.PersistentVolumeClaim](t,
		"{metadata: {namespace: shop, name: data, uid: u}, spec: {storageClassName: own}}")
	host := withPolicy(fixture.Parse[corev1.PersistentVolumeClaim](t,
		"{spec: {volumeName: disk, storageClassName: fast}, status: {capacity: {storage: 2Gi}, accessModes: [ReadWriteOnce]}}"), deletes)
	fixture.Same(t, "the volume", volumeFor(dev.ID, source, host).Spec, *fixture.Parse[corev1.PersistentVolumeSpec](t, `{
		capacity: {storage: 2Gi}, accessModes: [ReadWriteOnce], storageClassName: own, persistentVolumeReclaimPolicy: Delete,
		csi: {driver: nestling.cluster.x-k8s.io, volumeHandle: disk},
		claimRef: {apiVersion: v1, kind: PersistentVolumeClaim, namespace: shop, name: data, uid: u}}`))
	fixture.Same(t, "one that is left over", leftOverVolume(dev.ID, source, host).Spec.PersistentVolumeReclaimPolicy, keeps)
	fixture.Same(t, "one without a note", volumeFor(dev.ID, source, source).Spec.PersistentVolumeReclaimPolicy, keeps)
	bound := boundClaim(source, host)
	fixture.Same(t, "the claim",
		fmt.Sprintf("%s %s %t", bound.Spec.VolumeName, *bound.Spec.StorageClassName, wasBound(bound)), "disk own true")
	fixture.Same(t, "a claim without a class", *boundClaim(&corev1.PersistentVolumeClaim{}, host).Spec.StorageClassName, "fast")
	again := askingFor(bound, "other")
	fixture.Same(t, "one that asks again",
		fmt.Sprintf("%s %t %t", again.Spec.VolumeName, hasFinalizer(again), hadVolume(again)), "other true false")
}

func TestAHostClaimIsResizedOnlyIfItsVolumeDoesNotSuffice(t *testing.T) {
	for _, c := range []struct {
		wanted, asked, has string
		want               bool
	}{{"1", "1", "1", false}, {"2", "1", "1", true}, {"2", "2", "1", false}, {"1", "3", "3", false}, {"2", "9", "2", true}} {
		source := fixture.Parse[corev1.PersistentVolumeClaim](t, "spec: {resources: {requests: {storage: "+c.wanted+"Gi}}}")
		host := fixture.Parse[corev1.PersistentVolumeClaim](t,
			"{spec: {resources: {requests: {storage: "+c.asked+"Gi}}}, status: {capacity: {storage: "+c.has+"Gi}}}")
		fixture.Same(t, fmt.Sprint(c), needsResize(source, host), c.want)
	}
}
