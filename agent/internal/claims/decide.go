package claims

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// deletedClaimAnnotation has, on a volume, the UID of a claim whose deletion the agent has seen.
const deletedClaimAnnotation = tenant.Domain + "/deleted-claim"

// action is the next thing to do about data that no claim of the tenant has.
type action string

const (
	wait action = "wait"
	// offer and keep make a volume Available and Released.
	offer action = "offer"
	keep  action = "keep"
	// retain changes a volume's policy, because nobody has asked for its data to go.
	retain action = "retain"
	// forget lets a deleted volume go, and leaves its data on the host.
	forget action = "forget"
	// discard deletes the data.
	discard action = "discard"
	// show gives the tenant a volume for a host claim.
	show action = "show"
	// remove deletes a host claim that has no data, and rename moves one that has some out of a new claim's way.
	remove action = "remove"
	rename action = "rename"
	// refuse keeps a new claim waiting, since an empty volume could be mistaken for the data that was left.
	refuse action = "refuse"
)

func hasFinalizer(inTenant metav1.Object) bool {
	return slices.Contains(inTenant.GetFinalizers(), objects.HostFinalizer)
}

// wasBound reports whether a claim has ever had its volume, and does not just ask for it.
func wasBound(source claim) bool {
	return source.Spec.VolumeName != "" && metav1.HasAnnotation(source.ObjectMeta, storagehelpers.AnnBindCompleted)
}

// hadVolume reports whether the agent has bound a claim. One from an export of a cluster may only look bound.
func hadVolume(source claim) bool { return hasFinalizer(source) && wasBound(source) }

// needsResize reports whether a host claim is to get its source's request. One that has taken over a volume asks for what the
// earlier claim did, which does no harm while the volume is large enough for both.
func needsResize(source, host claim) bool {
	wanted, asked, has := source.Spec.Resources.Requests.Storage(), host.Spec.Resources.Requests.Storage(), host.Status.Capacity.Storage()
	return !wanted.Equal(*asked) && (wanted.Cmp(*has) > 0 || asked.Cmp(*has) > 0)
}

func isHeldBy(volume *corev1.PersistentVolume, source claim) bool {
	return volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID == source.UID
}

// isOffered reports whether the tenant's admin has opened a volume to new claims, by removing its claimRef or the UID in that.
func isOffered(volume *corev1.PersistentVolume) bool {
	return volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID == ""
}

func isFree(volume *corev1.PersistentVolume) bool {
	return volume.Status.Phase == corev1.VolumeReleased || volume.Status.Phase == corev1.VolumeAvailable
}

// forVolume decides on a volume whose claim is gone.
func forVolume(volume *corev1.PersistentVolume) action {
	held, deleted := hasFinalizer(volume), volume.DeletionTimestamp != nil
	wasFree := isFree(volume)
	deletes := volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete
	switch {
	case deleted && wasFree && !held:
		return wait
	case deleted && deletes:
		return discard
	case deleted:
		return forget
	case isOffered(volume):
		return offer
	case !deletes:
		return keep
	case wasFree && held, volume.Annotations[deletedClaimAnnotation] == string(volume.Spec.ClaimRef.UID):
		return discard
	}
	return retain
}

// unclaimed is a host claim that stands for none of the tenant's.
type unclaimed struct {
	host claim
	// volume is the tenant's, or nil.
	volume *corev1.PersistentVolume
	// restored is the time of the last restore, which undoes what the tenant had deleted before.
	restored time.Time
}

func (u unclaimed) isReleased() bool { return tenant.IsReleasedSince(u.host, u.restored) }

func (u unclaimed) isVolumeDiscarded() bool { return u.volume != nil && forVolume(u.volume) == discard }

func notesDelete(host claim) bool {
	return host.Annotations[tenant.ReclaimAnnotation] == string(corev1.PersistentVolumeReclaimDelete)
}

func hasNoData(host claim) bool {
	return host.Spec.VolumeName == "" || host.Status.Phase == corev1.ClaimLost
}

// next decides on such a claim by itself. While it has a volume in the tenant, forVolume does.
func (u unclaimed) next() action {
	switch {
	case hasNoData(u.host) && u.isReleased():
		return remove
	case u.volume != nil || u.host.Status.Phase != corev1.ClaimBound:
		return wait
	case !u.isReleased():
		return show
	case notesDelete(u.host):
		return discard
	}
	return wait
}

// forNamesake decides on it when a new claim needs its name. That claim may have chosen another volume.
func (u unclaimed) forNamesake(hasChosen bool) action {
	switch {
	case hasNoData(u.host):
		return remove
	case u.next() == discard, u.isVolumeDiscarded():
		return wait
	case hasChosen || u.isReleased():
		return rename
	}
	return refuse
}

// awaitRenamings holds a new claim back while the manager moves a volume from one host claim to another. In between the volume
// does not count for the quota, and the new claim could take its share. One that stays with its host claim goes on counting.
func awaitRenamings(refusals map[string]string, onHost []claim) error {
	for _, volume := range slices.Sorted(maps.Keys(refusals)) {
		why := refusals[volume]
		if why == "" {
			return syncerror.New("WaitingForVolume",
				"waiting for Nestling's manager to move the retained volume %q of this namespace", volume)
		}
		if !slices.ContainsFunc(onHost, func(host claim) bool { return host.Spec.VolumeName == volume }) {
			return syncerror.New("WaitingForVolume", "waiting for the retained volume %q of this namespace, which the host cannot move: %s",
				volume, why)
		}
	}
	return nil
}
