package snapshots

import (
	"cmp"
	"fmt"
	"slices"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const (
	defaultClassAnnotation = "snapshot.storage.kubernetes.io/is-default-class"
	// hostPolicyAnnotation has the deletion policy that a mirror last got from the host.
	hostPolicyAnnotation = tenant.Domain + "/host-deletion-policy"
)

// allClasses are those of the tenant and of the host.
type allClasses struct {
	inTenant, onHost []snapshotClass
}

// of returns the tenant's classes that may be meant for a snapshot. Without a name that is each default, of whatever driver.
func (c allClasses) of(source snapshot) []snapshotClass {
	return classesNamed(c.inTenant, ptr.Deref(source.Spec.VolumeSnapshotClassName, ""))
}

func classesNamed(all []snapshotClass, name string) []snapshotClass {
	named := slices.DeleteFunc(slices.Clone(all), func(class snapshotClass) bool {
		return class.Name != name && (name != "" || class.Annotations[defaultClassAnnotation] != "true")
	})
	slices.SortFunc(named, func(a, b snapshotClass) int { return cmp.Compare(a.Name, b.Name) })
	return named
}

func retains(class snapshotClass) bool {
	return class.DeletionPolicy == snapshotv1.VolumeSnapshotContentRetain
}

// hostSnapshot returns the host's snapshot for one of the tenant's. One whose class names none of the host's gets the host's
// default for the volume's driver.
func hostSnapshot(settings translate.Tenant, source snapshot, classes allClasses) (snapshot, error) {
	if source.Spec.Source.VolumeSnapshotContentName != nil {
		return nil, translate.Refuse("spec.source.volumeSnapshotContentName", "it could be another's; name a claim instead")
	}
	wanted := &snapshotv1.VolumeSnapshot{ObjectMeta: settings.Meta(source, source.Name)}
	wanted.Spec.Source.PersistentVolumeClaimName = source.Spec.Source.PersistentVolumeClaimName
	name, meant := ptr.Deref(source.Spec.VolumeSnapshotClassName, ""), classes.of(source)
	// The host's own defaults are left to the host, which knows the driver.
	if name == "" {
		meant = slices.DeleteFunc(meant, func(class snapshotClass) bool {
			return translate.IsMirroredClass(class) && class.Annotations[translate.HostDefaultAnnotation] == "true" &&
				class.Annotations[hostPolicyAnnotation] == string(class.DeletionPolicy) && len(class.Parameters) == 0
		})
	}
	if len(meant) > 0 {
		name = translate.HostClassName(meant[0], meant[0].Parameters)
	}
	if err := settings.Require("spec.volumeSnapshotClassName", name, settings.Limits.SnapshotClasses); err != nil {
		return nil, err
	}
	if name != "" {
		wanted.Spec.VolumeSnapshotClassName = &name
	}
	for _, class := range meant {
		if err := checkClass(class, classesNamed(classes.onHost, name)); err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

// checkClass refuses a class that asks for more than one of the host's classes that the snapshot could get.
func checkClass(class snapshotClass, onHost []snapshotClass) error {
	owner := fmt.Sprintf("the VolumeSnapshotClass %q", class.Name)
	if len(onHost) == 0 {
		onHost = []snapshotClass{{}}
	}
	for _, host := range onHost {
		if retains(class) && !retains(host) {
			return translate.Refuse("deletionPolicy: Retain of "+owner, "the host would delete the data with the snapshot; "+
				"name a class of the host that has Retain in its parameters."+translate.HostClassParameter+", or use Delete")
		}
		if err := translate.CheckParameters(owner, class.Parameters, host.Parameters); err != nil {
			return err
		}
	}
	return nil
}

// mustKeep reports whether deleting a host snapshot could destroy data that the tenant's class promises to retain.
// The snapshot may be older than that promise.
func mustKeep(source, host snapshot, classes allClasses) bool {
	onHost := classesNamed(classes.onHost, ptr.Deref(host.Spec.VolumeSnapshotClassName, ""))
	hostRetains := len(onHost) == 1 && retains(onHost[0])
	return wasTaken(host) && !hostRetains && slices.ContainsFunc(classes.of(source), func(class snapshotClass) bool {
		isFromHost := translate.IsMirroredClass(class) && class.Annotations[hostPolicyAnnotation] == string(class.DeletionPolicy)
		return retains(class) && !isFromHost
	})
}

// tenantStatus returns a host snapshot's status for the tenant's.
func tenantStatus(settings translate.Tenant, host snapshot) *snapshotv1.VolumeSnapshotStatus {
	status := host.Status.DeepCopy()
	if status != nil && status.Error != nil && status.Error.Message != nil {
		*status.Error.Message = settings.Message(*status.Error.Message)
	}
	return status
}

// wasTaken reports whether the host has ever begun to take a snapshot.
func wasTaken(source snapshot) bool {
	return source.Status != nil && source.Status.BoundVolumeSnapshotContentName != nil
}

// usage returns what a host snapshot counts for.
func usage(snapshot) corev1.ResourceList {
	return corev1.ResourceList{tenant.ResourceSnapshots: translate.Count(1)}
}

// fillClass gives a mirror what the tenant may see of a host class.
// A deletion policy that the tenant has set stays until the host's changes.
func fillClass(settings translate.Tenant, class, host snapshotClass) {
	settings.MirrorClass(&class.ObjectMeta, host.Name, defaultClassAnnotation, host.Annotations[defaultClassAnnotation] == "true")
	class.Driver = tenant.Domain
	hasChanged := translate.RecordChange(&class.ObjectMeta, hostPolicyAnnotation, string(host.DeletionPolicy))
	// A tenant cannot have the host delete what it retains.
	if hasChanged || retains(host) {
		class.DeletionPolicy = host.DeletionPolicy
	}
}

// fail shows in a snapshot's status why it cannot be used.
func fail(source snapshot, why string) {
	source.Status = cmp.Or(source.Status, &snapshotv1.VolumeSnapshotStatus{})
	source.Status.ReadyToUse, source.Status.Error = new(false), &snapshotv1.VolumeSnapshotError{Message: &why}
}
