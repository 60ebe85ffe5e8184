package snapshots

import (
	"testing"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestASnapshotClassWithRetainIsHonouredOrRefused(t *testing.T) {
	open := fixture.Tenant()
	open.Limits.SnapshotClasses = tenant.Allowed{"*"}
	const asDefault = ", annotations: {" + defaultClassAnnotation + ": 'true'}"
	class := func(metadata, fields string) snapshotClass {
		return fixture.Parse[snapshotv1.VolumeSnapshotClass](t, "{metadata: {name: "+metadata+"}, "+fields+"}")
	}
	mirrorOf := func(host snapshotClass) snapshotClass {
		mirror := &snapshotv1.VolumeSnapshotClass{}
		fillClass(open, mirror, host)
		return mirror
	}
	daily, archive := class("daily"+asDefault, "deletionPolicy: Delete"), class("archive", "deletionPolicy: Retain")
	edited := mirrorOf(daily)
	edited.DeletionPolicy = snapshotv1.VolumeSnapshotContentRetain
	fillClass(open, edited, daily)
	const retain = "deletionPolicy: Retain"
	for name, c := range map[string]struct {
		named    string
		class    snapshotClass
		want     string
		mustKeep bool
	}{
		"the host's default":     {"", mirrorOf(daily), "", false},
		"the host's Retain":      {"archive", mirrorOf(archive), "archive", false},
		"its own Delete":         {"own", class("own", "deletionPolicy: Delete"), "", false},
		"its own Retain":         {"own", class("own", retain), retain + ` of the VolumeSnapshotClass "own"`, true},
		"its own default":        {"", class("own"+asDefault, retain), retain + ` of the VolumeSnapshotClass "own"`, true},
		"Retain on both sides":   {"own", class("own", retain+", parameters: {hostClass: archive}"), "archive", false},
		"a mirror set to Retain": {"daily", edited, retain + ` of the VolumeSnapshotClass "daily"`, true},
		"a place for the data": {
			"own", class("own", "parameters: {storage-locations: eu}"),
			`parameters.storage-locations of the VolumeSnapshotClass "own"`, false,
		},
	} {
		classes := allClasses{inTenant: []snapshotClass{c.class}, onHost: []snapshotClass{daily, archive}}
		source := &snapshotv1.VolumeSnapshot{}
		if c.named != "" {
			source.Spec.VolumeSnapshotClassName = &c.named
		}
		host, err := hostSnapshot(open, source, classes)
		got := fixture.FieldAtFault(err)
		if err == nil {
			got = ptr.Deref(host.Spec.VolumeSnapshotClassName, "")
		} else {
			host = &snapshotv1.VolumeSnapshot{} // It is older than the class's policy.
		}
		fixture.Same(t, name, got, c.want)
		host.Status = &snapshotv1.VolumeSnapshotStatus{BoundVolumeSnapshotContentName: new("content")}
		fixture.Same(t, name+", at its deletion", mustKeep(source, host, classes), c.mustKeep)
	}
}
