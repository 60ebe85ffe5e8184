package translate

import (
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"nestling.example/nestling/tenant"
)

func fieldAtFault(err error) string {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Field
	}
	return fmt.Sprint(err)
}

func TestAClassThatAsksForProtectionIsRefusedUnlessTheHostsGivesIt(t *testing.T) {
	zones := func(names string) string {
		return "allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [" + names + "]}]}]"
	}
	for _, c := range []struct{ own, host, refused string }{
		{"parameters: {type: gp2, fsType: ext4, iopsPerGB: '10'}, mountOptions: [debug], volumeBindingMode: Immediate", "", ""},
		{"parameters: {encrypted: 'false', replication-type: none}", "", ""},
		{"parameters: {encrypted: 'true'}", "", "parameters.encrypted"},
		{"parameters: {encrypted: 'true'}", "parameters: {encrypted: 'true'}", ""},
		{"parameters: {encrypted: 'true', kmsKeyId: ours}", "parameters: {encrypted: 'true', kmsKeyId: theirs}", "parameters.kmsKeyId"},
		{"parameters: {csi.storage.k8s.io/node-publish-secret-name: luks}", "", "parameters.csi.storage.k8s.io/node-publish-secret-name"},
		{"parameters: {numberOfReplicas: '3'}", "", "parameters.numberOfReplicas"},
		{"parameters: {allowBlobPublicAccess: 'false'}", "", "parameters.allowBlobPublicAccess"},
		{"mountOptions: ['nfsvers=4.1,noexec']", "", `"noexec" in mountOptions`},
		{"mountOptions: [tls]", "mountOptions: ['iam,tls']", ""},
		{zones("a"), "", "allowedTopologies"},
		{zones("a"), zones("a, b"), "allowedTopologies"},
		{zones("a, b"), zones("a"), ""},
		{"", zones("a"), ""},
	} {
		own := parse[storagev1.StorageClass](t, "{metadata: {name: gp2}, "+c.own+"}")
		host := parse[storagev1.StorageClass](t, "{metadata: {name: standard}, "+c.host+"}")
		_, err := dev.Claim(parse[corev1.PersistentVolumeClaim](t, "spec: {storageClassName: gp2}"), own, host)
		want := "<nil>"
		if c.refused != "" {
			want = c.refused + ` of the StorageClass "gp2"`
		}
		same(t, c.own+" on "+c.host, fieldAtFault(err), want)
	}
}

func TestAClaimGetsItsHostClassAndRetainsIfEitherClassDoes(t *testing.T) {
	onHost := []*storagev1.StorageClass{
		parse[storagev1.StorageClass](t, "metadata: {name: standard, annotations: {"+defaultClassAnnotation+": 'true'}}"),
		parse[storagev1.StorageClass](t, "{metadata: {name: vault}, reclaimPolicy: Retain}"),
	}
	own := func(fields string) *storagev1.StorageClass {
		return parse[storagev1.StorageClass](t, "{metadata: {name: own}, "+fields+"}")
	}
	vault, copied := dev.StorageClass(onHost[1], nil), dev.StorageClass(onHost[1], nil)
	copied.Name = "own"
	const named = "spec: {storageClassName: own}"
	for _, c := range []struct {
		claim string
		class *storagev1.StorageClass
		want  string
	}{
		{"spec: {}", nil, "standard Delete"},
		{"spec: {storageClassName: vault}", vault, "vault Retain"},
		{"metadata: {annotations: {volume.beta.kubernetes.io/storage-class: vault}}", vault, "vault Retain"},
		{named, own("reclaimPolicy: Delete"), "standard Delete"},
		{named, own("reclaimPolicy: Retain"), "standard Retain"},
		{named, own("reclaimPolicy: Delete, parameters: {hostClass: vault}"), "vault Retain"},
		{named, copied, "vault Retain"},
	} {
		source := parse[corev1.PersistentVolumeClaim](t, c.claim)
		host, err := dev.Claim(source, c.class, HostClass(c.class, onHost))
		if err != nil {
			t.Fatal(err)
		}
		same(t, c.claim, *host.Spec.StorageClassName+" "+string(dev.Volume(source, host).Spec.PersistentVolumeReclaimPolicy), c.want)
	}
	_, err := dev.Claim(parse[corev1.PersistentVolumeClaim](t, "metadata: {annotations: {px/secure: 'true'}}"), nil, nil)
	same(t, "a claim that asks for encryption", fieldAtFault(err), "the annotation px/secure")
}

func TestAMirroredClassKeepsWhatTheTenantHasSet(t *testing.T) {
	host := parse[storagev1.StorageClass](t, "metadata: {name: standard, annotations: {"+defaultClassAnnotation+": 'true'}}")
	edited := dev.StorageClass(host, nil)
	same(t, "the default at first", edited.Annotations[defaultClassAnnotation], "true")
	edited.Annotations[defaultClassAnnotation], edited.Labels["team"], edited.MountOptions = "false", "shop", []string{"noexec"}
	same(t, "after an edit", dev.StorageClass(host, edited), edited)
	_, err := dev.Claim(parse[corev1.PersistentVolumeClaim](t, "spec: {storageClassName: standard}"), edited, host)
	same(t, "a claim of it", fieldAtFault(err), `"noexec" in mountOptions of the StorageClass "standard"`)
	first := dev.StorageClass(host, nil)
	host.Annotations = nil
	same(t, "the default after the host's change", dev.StorageClass(host, first).Annotations[defaultClassAnnotation], "")
}

func TestARestrictionThatIsAddedToAVolumeKeepsNewPodsFromIt(t *testing.T) {
	host := parse[corev1.PersistentVolumeClaim](t, "spec: {accessModes: [ReadWriteOnce]}")
	for _, c := range []struct{ mode, volume, want string }{
		{"ReadWriteOnce", "mountOptions: [noatime]", "<nil>"},
		{"ReadWriteOnce", "mountOptions: [ro]", `"ro" in mountOptions of the PersistentVolume "disk"`},
		{"ReadWriteOnce", "nodeAffinity: {}", `spec.nodeAffinity of the PersistentVolume "disk"`},
		{"ReadWriteOncePod", "", `ReadWriteOncePod in spec.accessModes of the PersistentVolume "disk"`},
	} {
		source := parse[corev1.PersistentVolumeClaim](t, "spec: {accessModes: ["+c.mode+"]}")
		err := CheckVolume(source, host, parse[corev1.PersistentVolume](t, "{metadata: {name: disk}, spec: {"+c.volume+"}}"), nil)
		same(t, c.mode+" "+c.volume, fieldAtFault(err), c.want)
	}
}

func TestANewPodGetsNoClaimThatTheSchedulerWouldRefuse(t *testing.T) {
	pod := podWith(t, "volumes: [{name: scratch, ephemeral: {}}, {name: data, persistentVolumeClaim: {claimName: data}}]")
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
		same(t, claim, WhyNotMountable(pod, parse[corev1.PersistentVolumeClaim](t, claim)), want)
	}
}
