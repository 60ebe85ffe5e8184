// Package volumes does for an agent what it may not do itself, since it could name anybody's volume: it gives a retained volume
// to a new claim, and deletes one that the tenant has discarded. The requests and the answers are in the ledger.
package volumes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// rebindingAnnotation is on a host volume while it is between two claims. It has the tenant's ID, which no claim
// shows meanwhile, the reclaim policy that the volume gets back, and the size that its claim asks for.
const rebindingAnnotation = tenant.Domain + "/rebinding"

var (
	errNotTheirs   = errors.New("the host has no such volume of this cluster")
	errNoNamespace = errors.New("the claim's namespace is not on the host")
)

// Neither volumes nor the tenant's claims are watched.
const recheckProgress, recheckFailure = time.Second, 30 * time.Second

type rebinder struct {
	host       *owned.Host
	tenant     parts.Tenant
	ledger     tenant.Ledger
	namespaces map[string]*corev1.Namespace
}

// Rebind takes the next step of each rebinding in the ledger, and adds the answers to a patch. It returns when to go on.
func Rebind(
	ctx context.Context, t parts.Tenant, ledger tenant.Ledger, namespaces map[string]*corev1.Namespace, answers *tenant.LedgerPatch,
) (recheck time.Time) {
	for key, value := range ledger.All(tenant.Rebind) {
		done, why := false, ""
		wanted, err := tenant.ParseRebinding(value)
		if err == nil {
			done, err = rebinder{t.Set.Host, t, ledger, namespaces}.rebind(ctx, wanted)
		}
		if err != nil && !apierrors.IsConflict(err) {
			why = err.Error()
		}
		answers.Set(ledger, tenant.NotRebound, key, why)
		switch {
		case done || wanted.UID == "":
			answers.Set(ledger, tenant.Rebind, key, "")
		case why == "":
			recheck = t.After(recheckProgress)
		case recheck.IsZero():
			recheck = t.After(recheckFailure)
		}
	}
	return recheck
}

// rebind takes the next steps, from wherever an earlier pass has stopped. It is done when there is nothing to finish.
func (r rebinder) rebind(ctx context.Context, wanted tenant.Rebinding) (done bool, _ error) {
	var volume corev1.PersistentVolume
	if err := r.host.Live.Get(ctx, client.ObjectKey{Name: wanted.Volume}, &volume); apierrors.IsNotFound(err) {
		return true, errNotTheirs
	} else if err != nil {
		return false, err
	}
	holder, err := r.holderOf(ctx, &volume)
	if err != nil {
		return false, err
	}
	id := r.tenant.ID()
	record, begun := strings.CutPrefix(volume.Annotations[rebindingAnnotation], string(id)+" ")
	if holder == nil && !begun || holder != nil && (!id.Owns(holder) || !r.isLiving(holder.Namespace)) {
		return true, errNotTheirs
	}
	if !begun {
		if tenant.SourceUID(holder) == wanted.UID {
			return true, nil
		}
		return r.beginRebinding(ctx, &volume, holder, wanted)
	}
	policy, size, _ := strings.Cut(record, " ")
	discarded := r.ledger[tenant.Discarded.Key(tenant.Hash(volume.Name))] != ""
	switch nextRebindStep(holder, wanted.UID, volume.Spec.PersistentVolumeReclaimPolicy, discarded, r.host.Clock.Now()) {
	case createHolder:
		return false, r.createSuccessor(ctx, &volume, wanted, size)
	case reportHolder:
		return false, errors.New("a pod still uses its earlier claim")
	case awaitHolder:
		return false, nil
	case retainVolume:
		return false, r.changeVolume(ctx, &volume, func() {
			volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
		})
	case deleteHolder:
		return false, client.IgnoreNotFound(r.host.Delete(ctx, holder, client.Preconditions{UID: &holder.UID}))
	}
	err = r.finish(ctx, &volume, corev1.PersistentVolumeReclaimPolicy(policy), wanted.UID, holder == nil)
	return err == nil, err
}

// finish gives a volume its reclaim policy back. One that was discarded between two claims is deleted, since Discard cannot find it.
func (r rebinder) finish(
	ctx context.Context, volume *corev1.PersistentVolume, policy corev1.PersistentVolumeReclaimPolicy, claim types.UID, isDiscarded bool,
) error {
	finished := volume.DeepCopy()
	delete(finished.Annotations, rebindingAnnotation)
	delete(finished.Labels, tenant.ReleasedLabel)
	finished.Spec.PersistentVolumeReclaimPolicy = policy
	if held := finished.Spec.ClaimRef; held != nil && held.UID == "" {
		held.UID = claim // No claim has it, so the volume counts as released.
	}
	if isDiscarded {
		if err := teardown.SetFinalPolicy(ctx, r.tenant.Set, finished, corev1.PersistentVolumeReclaimDelete); err != nil {
			return err
		}
	}
	return r.changeVolume(ctx, volume, func() { *volume = *finished })
}

type rebindStep string

const (
	retainVolume    rebindStep = "retain the volume"
	deleteHolder    rebindStep = "delete the earlier claim"
	reportHolder    rebindStep = "report the earlier claim"
	createHolder    rebindStep = "create the new claim"
	awaitHolder     rebindStep = "wait"
	finishRebinding rebindStep = "finish"
)

// nextRebindStep decides on a rebinding that has begun. The volume's holder is nil while it is between two claims.
func nextRebindStep(
	holder *corev1.PersistentVolumeClaim, wanted types.UID, policy corev1.PersistentVolumeReclaimPolicy, discarded bool, now time.Time,
) rebindStep {
	switch {
	case holder == nil && discarded:
		return finishRebinding
	case holder == nil:
		return createHolder
	case holder.DeletionTimestamp != nil && now.Sub(holder.DeletionTimestamp.Time) > time.Minute:
		return reportHolder
	case holder.DeletionTimestamp != nil:
		return awaitHolder
	case tenant.SourceUID(holder) != wanted && policy != corev1.PersistentVolumeReclaimRetain:
		return retainVolume
	case tenant.SourceUID(holder) != wanted:
		return deleteHolder
	case holder.Status.Phase != corev1.ClaimBound:
		return awaitHolder
	}
	return finishRebinding
}

// isLiving reports whether a host namespace is this cluster's, and not left by an earlier one of its name.
func (r rebinder) isLiving(hostNamespace string) bool {
	return r.namespaces[hostNamespace] != nil && !owned.IsRetained(r.namespaces[hostNamespace])
}

// beginRebinding refuses what it can while the old claim still has its volume, rather than halfway.
func (r rebinder) beginRebinding(
	ctx context.Context, volume *corev1.PersistentVolume, holder *corev1.PersistentVolumeClaim, wanted tenant.Rebinding,
) (refused bool, err error) {
	size := holder.Spec.Resources.Requests.Storage()
	switch successor := r.successorOf(volume, wanted, *size); {
	case !r.isLiving(successor.Namespace):
		err = errNoNamespace
	case successor.Namespace != holder.Namespace:
		err = r.host.Create(ctx, successor, client.DryRunAll)
	default:
		err = r.checkClaimsFit(ctx, holder.Namespace) // The new claim will take the old one's share.
	}
	if err != nil {
		return true, err
	}
	return false, r.changeVolume(ctx, volume, func() {
		record := fmt.Sprintf("%s %s %s", r.tenant.ID(), volume.Spec.PersistentVolumeReclaimPolicy, size)
		metav1.SetMetaDataAnnotation(&volume.ObjectMeta, rebindingAnnotation, record)
		tenant.MarkReleased(&volume.ObjectMeta, r.host.Clock.Now()) // If the cluster goes meanwhile, the host's admin can still find it.
		volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	})
}

func (r rebinder) checkClaimsFit(ctx context.Context, hostNamespace string) error {
	counted, err := r.tenant.Quota(ctx, hostNamespace)
	used := quota.Mask(counted.Status.Used, []corev1.ResourceName{corev1.ResourcePersistentVolumeClaims, corev1.ResourceRequestsStorage})
	if fits, exceeded := quota.LessThanOrEqual(used, counted.Spec.Hard); !fits {
		return fmt.Errorf("the namespace is past the quota of %s", slices.Min(exceeded))
	}
	return err
}

func (r rebinder) createSuccessor(ctx context.Context, volume *corev1.PersistentVolume, wanted tenant.Rebinding, size string) error {
	request, err := resource.ParseQuantity(size)
	if err != nil {
		return err
	}
	successor := r.successorOf(volume, wanted, request)
	if !r.isLiving(successor.Namespace) {
		return errNoNamespace
	}
	// The volume is never free, or any claim on the host could take it.
	err = r.changeVolume(ctx, volume, func() {
		volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: successor.Namespace, Name: successor.Name}
	})
	if err != nil {
		return err
	}
	return r.host.Create(ctx, successor)
}

// holderOf returns the claim that has a volume or is about to, or nil.
func (r rebinder) holderOf(ctx context.Context, volume *corev1.PersistentVolume) (*corev1.PersistentVolumeClaim, error) {
	held, claim := volume.Spec.ClaimRef, &corev1.PersistentVolumeClaim{}
	if held == nil {
		return nil, nil
	}
	err := r.host.Live.Get(ctx, client.ObjectKey{Namespace: held.Namespace, Name: held.Name}, claim)
	if err != nil || claim.Spec.VolumeName != volume.Name || cmp.Or(held.UID, claim.UID) != claim.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return claim, nil
}

func (r rebinder) changeVolume(ctx context.Context, volume *corev1.PersistentVolume, change func()) error {
	return patch.Edit(ctx, r.host, volume, change, patch.Locked)
}

func (r rebinder) successorOf(
	volume *corev1.PersistentVolume, wanted tenant.Rebinding, size resource.Quantity,
) *corev1.PersistentVolumeClaim {
	id := r.tenant.ID()
	claim := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: id.HostNamespace(wanted.Namespace), Name: wanted.Claim},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: volume.Name, StorageClassName: &volume.Spec.StorageClassName,
			VolumeAttributesClassName: volume.Spec.VolumeAttributesClassName,
			AccessModes:               volume.Spec.AccessModes, VolumeMode: volume.Spec.VolumeMode,
			Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		},
	}
	id.Mark(&claim.ObjectMeta, wanted.Claim, wanted.UID)
	claim.Annotations[tenant.ReclaimAnnotation] = string(corev1.PersistentVolumeReclaimRetain)
	if wanted.UID == tenant.NoClaim {
		tenant.MarkReleased(&claim.ObjectMeta, r.host.Clock.Now())
	}
	return claim
}

// IsRebindingInto reports whether a namespace is needed for a volume that may have no claim at the moment.
func IsRebindingInto(ledger tenant.Ledger, namespace string) bool {
	for _, value := range ledger.All(tenant.Rebind) {
		if wanted, _ := tenant.ParseRebinding(value); wanted.Namespace == namespace {
			return true
		}
	}
	return false
}
