package claims

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
	_ "nestling.example/nestling/test/seeded"
)

const keeps, deletes = corev1.PersistentVolumeReclaimRetain, corev1.PersistentVolumeReclaimDelete

func volumeIn(
	phase corev1.PersistentVolumePhase, policy corev1.PersistentVolumeReclaimPolicy, changes ...func(*corev1.PersistentVolume),
) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{}
	volume.Status.Phase, volume.Spec.PersistentVolumeReclaimPolicy = phase, policy
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "shop", Name: "data", UID: "last"}
	for _, change := range changes {
		change(volume)
	}
	return volume
}

func held(volume *corev1.PersistentVolume)    { volume.Finalizers = []string{objects.HostFinalizer} }
func deleted(volume *corev1.PersistentVolume) { volume.DeletionTimestamp = new(metav1.Now()) }
func freed(volume *corev1.PersistentVolume)   { volume.Spec.ClaimRef = nil }

func sawDeletionOf(uid string) func(*corev1.PersistentVolume) {
	return func(volume *corev1.PersistentVolume) {
		volume.Annotations = map[string]string{deletedClaimAnnotation: uid}
	}
}

func TestAVolumesDataGoesOnlyUnderDeleteAndWhenAskedFor(t *testing.T) {
	const bound, released, available = corev1.VolumeBound, corev1.VolumeReleased, corev1.VolumeAvailable
	for name, c := range map[string]struct {
		volume *corev1.PersistentVolume
		want   action
	}{
		"its claim was deleted":                 {volumeIn(bound, deletes, sawDeletionOf("last")), discard},
		"its claim was deleted under Retain":    {volumeIn(bound, keeps, sawDeletionOf("last")), keep},
		"its claim was deleted under Recycle":   {volumeIn(bound, corev1.PersistentVolumeReclaimRecycle, sawDeletionOf("last")), keep},
		"its claim is merely missing":           {volumeIn(bound, deletes, held), retain},
		"only an earlier claim was deleted":     {volumeIn(bound, deletes, held, sawDeletionOf("first")), retain},
		"it comes from an export":               {volumeIn(corev1.VolumePending, deletes), retain},
		"released, and then set to Delete":      {volumeIn(released, deletes, held), discard},
		"released, and deleted under Retain":    {volumeIn(released, keeps, held, deleted), forget},
		"deleted before its claim under Retain": {volumeIn(bound, keeps, deleted), forget},
		"deleted before its claim under Delete": {volumeIn(bound, deletes, deleted), discard},
		"offered under Delete":                  {volumeIn(released, deletes, held, freed), offer},
		"offered, and deleted under Retain":     {volumeIn(available, keeps, held, freed, deleted), forget},
		"offered, and deleted under Delete":     {volumeIn(available, deletes, held, freed, deleted), discard},
		"dealt with, and held by others":        {volumeIn(released, deletes, deleted), wait},
	} {
		if got := forVolume(c.volume); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAHostClaimWithoutASourceIsKeptUnlessItsDeletionWasAskedFor(t *testing.T) {
	restored := time.Unix(1000, 0)
	host := func(phase corev1.PersistentVolumeClaimPhase, policy corev1.PersistentVolumeReclaimPolicy, releasedAt int64) claim {
		host := &corev1.PersistentVolumeClaim{Status: corev1.PersistentVolumeClaimStatus{Phase: phase}}
		host.Annotations = map[string]string{tenant.ReclaimAnnotation: string(policy)}
		if phase != corev1.ClaimPending {
			host.Spec.VolumeName = "disk"
		}
		if releasedAt > 0 {
			tenant.MarkReleased(&host.ObjectMeta, time.Unix(releasedAt, 0))
		}
		return host
	}
	const bound, never, before, after = corev1.ClaimBound, 0, 999, 1001
	kept, doomed := volumeIn(corev1.VolumeReleased, keeps, held), volumeIn(corev1.VolumeBound, deletes, sawDeletionOf("last"))
	// The three actions are those by itself, for a new claim of its name, and for one that has chosen another volume.
	for name, c := range map[string]struct {
		host   claim
		volume *corev1.PersistentVolume
		want   string
	}{
		"left by a restore":               {host(bound, deletes, never), nil, "show refuse rename"},
		"left by a restore, and shown":    {host(bound, keeps, never), kept, "wait refuse rename"},
		"deleted before the restore":      {host(bound, deletes, before), nil, "show refuse rename"},
		"retained":                        {host(bound, keeps, after), kept, "wait rename rename"},
		"retained, its volume deleted":    {host(bound, keeps, after), nil, "wait rename rename"},
		"without a policy or a volume":    {host(bound, "", after), nil, "wait rename rename"},
		"deleted, its volume still there": {host(bound, deletes, after), doomed, "wait wait wait"},
		"deleted, its volume gone":        {host(bound, deletes, after), nil, "discard wait wait"},
		"deleted, and retained since":     {host(bound, deletes, after), kept, "wait rename rename"},
		"never bound, and deleted":        {host(corev1.ClaimPending, keeps, after), nil, "remove remove remove"},
		"never bound, and missing":        {host(corev1.ClaimPending, deletes, never), nil, "wait remove remove"},
		"lost, and deleted":               {host(corev1.ClaimLost, keeps, after), kept, "remove remove remove"},
	} {
		left := unclaimed{c.host, c.volume, restored}
		if got := fmt.Sprintf("%s %s %s", left.next(), left.forNamesake(false), left.forNamesake(true)); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAVolumeOfFormatV2LearnsOnceThatItsHostClassRetains(t *testing.T) {
	for _, c := range []struct {
		had, ofClass, want corev1.PersistentVolumeReclaimPolicy
	}{
		{deletes, keeps, keeps}, {deletes, deletes, deletes}, {keeps, deletes, keeps},
	} {
		old := volumeIn(corev1.VolumeBound, c.had)
		got := fromFormatV2(old, &storagev1.StorageClass{ReclaimPolicy: &c.ofClass})
		if !isOfFormatV2(old) || isOfFormatV2(got) || got.Spec.PersistentVolumeReclaimPolicy != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestAHostClaimOfFormatV2IsReleasedOnlyIfItsVolumeSaysSo(t *testing.T) {
	later := func(volume *corev1.PersistentVolume) { volume.Spec.ClaimRef.UID = "first" }
	host := &corev1.PersistentVolumeClaim{}
	tenant.ID("dev").Mark(&host.ObjectMeta, "data", "last")
	for name, c := range map[string]struct {
		volume *corev1.PersistentVolume
		want   bool
	}{
		"released":                       {volumeIn(corev1.VolumeReleased, keeps), true},
		"offered":                        {volumeIn(corev1.VolumeAvailable, keeps, freed), true},
		"its claim is merely missing":    {volumeIn(corev1.VolumeBound, deletes), false},
		"claimed again after the backup": {volumeIn(corev1.VolumeReleased, keeps, later), false},
	} {
		if got := wasReleasedInFormatV2(c.volume, host); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestANewClaimWaitsOnlyForAVolumeWhoseShareOfTheQuotaItCouldTake(t *testing.T) {
	onHost := []claim{{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "held"}}}
	for name, c := range map[string]struct {
		refusals map[string]string
		want     string
	}{
		"none is moved":                {nil, "<nil>"},
		"about to be moved":            {map[string]string{"held": ""}, `move the retained volume "held"`},
		"between two claims":           {map[string]string{"loose": ""}, `move the retained volume "loose"`},
		"stuck with its earlier claim": {map[string]string{"held": "a pod still uses it"}, "<nil>"},
		"stuck between two claims":     {map[string]string{"held": "a pod still uses it", "loose": "no room"}, "cannot move: no room"},
	} {
		if got := fmt.Sprint(awaitRenamings(c.refusals, onHost)); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestNoStateOfAVolumeDiscardsItsDataWithoutDeleteAndASign(t *testing.T) {
	phases := []corev1.PersistentVolumePhase{corev1.VolumePending, corev1.VolumeBound, corev1.VolumeReleased, corev1.VolumeAvailable}
	policies := []corev1.PersistentVolumeReclaimPolicy{keeps, deletes, corev1.PersistentVolumeReclaimRecycle, ""}
	changes := []func(*corev1.PersistentVolume){held, deleted, freed, sawDeletionOf("last"), sawDeletionOf("first")}
	rapid.Check(t, func(t *rapid.T) {
		policy := rapid.SampledFrom(policies).Draw(t, "policy")
		volume := volumeIn(rapid.SampledFrom(phases).Draw(t, "phase"), policy)
		for _, i := range rapid.SliceOf(rapid.IntRange(0, len(changes)-1)).Draw(t, "changes") {
			changes[i](volume)
		}
		// The agent gives a released volume its finalizer only under Retain, so it is the tenant who has set Delete since.
		hasSign := volume.DeletionTimestamp != nil || volume.Annotations[deletedClaimAnnotation] == "last" ||
			isFree(volume) && hasFinalizer(volume)
		if forVolume(volume) == discard && (policy != deletes || !hasSign) {
			t.Fatalf("discarded: %v", volume)
		}
	})
}
