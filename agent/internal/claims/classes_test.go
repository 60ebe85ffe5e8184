package claims

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"nestling.example/nestling/agent/internal/fixture"
)

func mirrorOf(host *storagev1.StorageClass) *storagev1.StorageClass {
	return MirroredClass(dev, host, nil)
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
		own := fixture.Parse[storagev1.StorageClass](t, "{metadata: {name: gp2}, "+c.own+"}")
		host := fixture.Parse[storagev1.StorageClass](t, "{metadata: {name: standard}, "+c.host+"}")
		_, err := hostClaim(dev, fixture.Parse[corev1.PersistentVolumeClaim](t, "spec: {storageClassName: gp2}"), own, host)
		want := "<nil>"
		if c.refused != "" {
			want = c.refused + ` of the StorageClass "gp2"`
		}
		fixture.Same(t, c.own+" on "+c.host, fixture.FieldAtFault(err), want)
	}
}

func TestAClaimGetsItsHostClassAndRetainsIfEitherClassDoes(t *testing.T) {
	onHost := []*storagev1.StorageClass{
		fixture.Parse[storagev1.StorageClass](t, "metadata: {name: standard, annotations: {"+defaultClassAnnotation+": 'true'}}"),
		fixture.Parse[storagev1.StorageClass](t, "{metadata: {name: vault}, reclaimPolicy: Retain}"),
	}
	own := func(fields string) *storagev1.StorageClass {
		return fixture.Parse[storagev1.StorageClass](t, "{metadata: {name: own}, "+fields+"}")
	}
	vault, copied := mirrorOf(onHost[1]), mirrorOf(onHost[1])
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
		source := fixture.Parse[corev1.PersistentVolumeClaim](t, c.claim)
		host, err := hostClaim(dev, source, c.class, hostClassFor(c.class, onHost))
		if err != nil {
			t.Fatal(err)
		}
		policy := volumeFor(dev.ID, source, host).Spec.PersistentVolumeReclaimPolicy
		fixture.Same(t, c.claim, *host.Spec.StorageClassName+" "+string(policy), c.want)
	}
	_, err := hostClaim(dev, fixture.Parse[corev1.PersistentVolumeClaim](t, "metadata: {annotations: {px/secure: 'true'}}"), nil, nil)
	fixture.Same(t, "a claim that asks for encryption", fixture.FieldAtFault(err), "the annotation px/secure")
}

func TestAMirroredClassKeepsWhatTheTenantHasSet(t *testing.T) {
	host := fixture.Parse[storagev1.StorageClass](t, "metadata: {name: standard, annotations: {"+defaultClassAnnotation+": 'true'}}")
	edited := MirroredClass(dev, host, nil)
	fixture.Same(t, "the default at first", edited.Annotations[defaultClassAnnotation], "true")
	edited.Annotations[defaultClassAnnotation], edited.Labels["team"], edited.MountOptions = "false", "shop", []string{"noexec"}
	fixture.Same(t, "after an edit", MirroredClass(dev, host, edited), edited)
	_, err := hostClaim(dev, fixture.Parse[corev1.PersistentVolumeClaim](t, "spec: {storageClassName: standard}"), edited, host)
	fixture.Same(t, "a claim of it", fixture.FieldAtFault(err), `"noexec" in mountOptions of the StorageClass "standard"`)
	first := MirroredClass(dev, host, nil)
	host.Annotations = nil
	fixture.Same(t, "the default after the host's change", MirroredClass(dev, host, first).Annotations[defaultClassAnnotation], "")
}

func TestOfSeveralDefaultClassesTheNewestCounts(t *testing.T) {
	class := func(name, year, marked string) *storagev1.StorageClass {
		return fixture.Parse[storagev1.StorageClass](t, "metadata: {name: "+name+", creationTimestamp: '"+year+"-01-01T00:00:00Z', "+
			"annotations: {"+defaultClassAnnotation+": '"+marked+"'}}")
	}
	onHost := []*storagev1.StorageClass{
		class("a", "2020", "true"), class("c", "2021", "true"), class("b", "2021", "true"), class("d", "2022", "false"),
	}
	own := fixture.Parse[storagev1.StorageClass](t, "metadata: {name: own}")
	fixture.Same(t, "the default", hostClassFor(nil, onHost).Name, "b")
	fixture.Same(t, "its own class and the default differ", differOnHost(own, mirrorOf(onHost[2]), onHost), false)
	fixture.Same(t, "its own class and another differ", differOnHost(own, mirrorOf(onHost[0]), onHost), true)
	fixture.Same(t, "a missing class and another differ", differOnHost(nil, mirrorOf(onHost[0]), onHost), false)
}
