package translate

import (
	"cmp"
	"fmt"
	"slices"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/tenant"
)

// SnapshotKind is the kind of a snapshot.
const SnapshotKind = "VolumeSnapshot"

const (
	defaultSnapshotClassAnnotation = "snapshot.storage.kubernetes.io/is-default-class"
	// hostPolicyAnnotation has the deletion policy that a mirror last got from the host.
	hostPolicyAnnotation = tenant.Domain + "/host-deletion-policy"
)

// SnapshotClasses are those of the tenant and of the host.
type SnapshotClasses struct {
	InTenant, OnHost []*snapshotv1.VolumeSnapshotClass
}

// of returns the tenant's classes that may be meant for a snapshot. Without a name that is each default, of whatever driver.
func (c SnapshotClasses) of(source *snapshotv1.VolumeSnapshot) []*snapshotv1.VolumeSnapshotClass {
	return snapshotClassesNamed(c.InTenant, ptr.Deref(source.Spec.VolumeSnapshotClassName, ""))
}

func snapshotClassesNamed(all []*snapshotv1.VolumeSnapshotClass, name string) []*snapshotv1.VolumeSnapshotClass {
	named := slices.DeleteFunc(slices.Clone(all), func(class *snapshotv1.VolumeSnapshotClass) bool {
		return class.Name != name && (name != "" || class.Annotations[defaultSnapshotClassAnnotation] != "true")
	})
	slices.SortFunc(named, func(a, b *snapshotv1.VolumeSnapshotClass) int { return cmp.Compare(a.Name, b.Name) })
	return named
}

func retainsSnapshots(class *snapshotv1.VolumeSnapshotClass) bool {
	return class.DeletionPolicy == snapshotv1.VolumeSnapshotContentRetain
}

// Snapshot returns the host's snapshot for one of the tenant's. One whose class names none of the host's gets the host's
// default for the volume's driver.
func (t Tenant) Snapshot(source *snapshotv1.VolumeSnapshot, classes SnapshotClasses) (*snapshotv1.VolumeSnapshot, error) {
	if source.Spec.Source.VolumeSnapshotContentName != nil {
		return nil, &Refusal{"spec.source.volumeSnapshotContentName", "it could be another's; name a claim instead"}
	}
	snapshot := &snapshotv1.VolumeSnapshot{ObjectMeta: t.Meta(source, source.Name)}
	snapshot.Spec.Source.PersistentVolumeClaimName = source.Spec.Source.PersistentVolumeClaimName
	name, meant := ptr.Deref(source.Spec.VolumeSnapshotClassName, ""), classes.of(source)
	// The host's own defaults are left to the host, which knows the driver.
	if name == "" {
		meant = slices.DeleteFunc(meant, func(class *snapshotv1.VolumeSnapshotClass) bool {
			return IsMirroredClass(class) && class.Annotations[hostDefaultAnnotation] == "true" &&
				class.Annotations[hostPolicyAnnotation] == string(class.DeletionPolicy) && len(class.Parameters) == 0
		})
	}
	if len(meant) > 0 {
		name = hostClassName(meant[0], meant[0].Parameters)
	}
	if err := t.Require("spec.volumeSnapshotClassName", name, t.Limits.SnapshotClasses); err != nil {
		return nil, err
	}
	if name != "" {
		snapshot.Spec.VolumeSnapshotClassName = &name
	}
	for _, class := range meant {
		if err := checkSnapshotClass(class, snapshotClassesNamed(classes.OnHost, name)); err != nil {
			return nil, err
		}
	}
	return snapshot, nil
}

// checkSnapshotClass refuses a class that asks for more than one of the host's classes that the snapshot could get.
func checkSnapshotClass(class *snapshotv1.VolumeSnapshotClass, onHost []*snapshotv1.VolumeSnapshotClass) error {
	owner := fmt.Sprintf("the VolumeSnapshotClass %q", class.Name)
	if len(onHost) == 0 {
		onHost = []*snapshotv1.VolumeSnapshotClass{{}}
	}
	for _, host := range onHost {
		if retainsSnapshots(class) && !retainsSnapshots(host) {
			return &Refusal{"deletionPolicy: Retain of " + owner, "the host would delete the data with the snapshot; " +
				"name a class of the host that has Retain in its parameters." + hostClassParameter + ", or use Delete"}
		}
		if err := checkParameters(owner, class.Parameters, host.Parameters); err != nil {
			return err
		}
	}
	return nil
}

// MustKeepSnapshot reports whether deleting a host snapshot could destroy data that the tenant's class promises to retain.
// The snapshot may be older than that promise.
func MustKeepSnapshot(source, host *snapshotv1.VolumeSnapshot, classes SnapshotClasses) bool {
	onHost := snapshotClassesNamed(classes.OnHost, ptr.Deref(host.Spec.VolumeSnapshotClassName, ""))
	hostRetains := len(onHost) == 1 && retainsSnapshots(onHost[0])
	return WasTaken(host) && !hostRetains && slices.ContainsFunc(classes.of(source), func(class *snapshotv1.VolumeSnapshotClass) bool {
		isHostsWord := IsMirroredClass(class) && class.Annotations[hostPolicyAnnotation] == string(class.DeletionPolicy)
		return retainsSnapshots(class) && !isHostsWord
	})
}

// SnapshotStatus returns a host snapshot's status for the tenant's.
func (t Tenant) SnapshotStatus(host *snapshotv1.VolumeSnapshot) *snapshotv1.VolumeSnapshotStatus {
	status := host.Status.DeepCopy()
	if status != nil && status.Error != nil && status.Error.Message != nil {
		*status.Error.Message = t.Message(*status.Error.Message)
	}
	return status
}

// WasTaken reports whether the host has ever begun to take a snapshot.
func WasTaken(source *snapshotv1.VolumeSnapshot) bool {
	return source.Status != nil && source.Status.BoundVolumeSnapshotContentName != nil
}

// SnapshotUsage returns what a host snapshot counts for.
func SnapshotUsage(*snapshotv1.VolumeSnapshot) corev1.ResourceList {
	return corev1.ResourceList{tenant.ResourceSnapshots: Count(1)}
}

// SnapshotClass is StorageClass for a class of snapshots. A deletion policy that the tenant has set stays until the host's changes.
func (t Tenant) SnapshotClass(host, current *snapshotv1.VolumeSnapshotClass) *snapshotv1.VolumeSnapshotClass {
	class := cmp.Or(current, &snapshotv1.VolumeSnapshotClass{}).DeepCopy()
	t.mirrorClass(&class.ObjectMeta, host.Name, defaultSnapshotClassAnnotation, host.Annotations[defaultSnapshotClassAnnotation] == "true")
	class.Driver = tenant.Domain
	// A tenant cannot have the host delete what it retains.
	if recordChange(&class.ObjectMeta, hostPolicyAnnotation, string(host.DeletionPolicy)) || retainsSnapshots(host) {
		class.DeletionPolicy = host.DeletionPolicy
	}
	return class
}
