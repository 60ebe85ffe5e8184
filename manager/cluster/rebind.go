package cluster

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

// rebindVolumes gives retained volumes to new claims. An agent may not, since it could name anybody's volume.
func (a *ledgerAnswer) rebindVolumes(ctx context.Context) {
	for key, value := range a.ledger.All(tenant.Rebind) {
		done, why := false, ""
		wanted, err := tenant.ParseRebinding(value)
		if err == nil {
			done, err = a.rebind(ctx, wanted)
		}
		if err != nil && !apierrors.IsConflict(err) {
			why = err.Error()
		}
		a.set(tenant.NotRebound, key, why)
		switch {
		case done || wanted.UID == "":
			a.set(tenant.Rebind, key, "")
		case why == "":
			a.pass.RequeueAt(time.Now().Add(time.Second)) // Neither volumes nor the tenant's claims are watched.
		default:
			a.pass.RequeueAt(time.Now().Add(30 * time.Second))
		}
	}
}

// rebind takes the next steps, from wherever an earlier pass has stopped. It is done when there is nothing to finish.
func (a *ledgerAnswer) rebind(ctx context.Context, wanted tenant.Rebinding) (done bool, _ error) {
	var volume corev1.PersistentVolume
	if err := a.Host.Live.Get(ctx, client.ObjectKey{Name: wanted.Volume}, &volume); apierrors.IsNotFound(err) {
		return true, errNotTheirs
	} else if err != nil {
		return false, err
	}
	holder, err := a.holderOf(ctx, &volume)
	if err != nil {
		return false, err
	}
	id := a.Cluster.ID()
	record, begun := strings.CutPrefix(volume.Annotations[rebindingAnnotation], string(id)+" ")
	if holder == nil && !begun || holder != nil && (!id.Owns(holder) || !a.isLiving(holder.Namespace)) {
		return true, errNotTheirs
	}
	if !begun {
		if tenant.SourceUID(holder) == wanted.UID {
			return true, nil
		}
		return a.beginRebinding(ctx, &volume, holder, wanted)
	}
	policy, size, _ := strings.Cut(record, " ")
	discarded := a.ledger[tenant.Discarded.Key(tenant.Hash(volume.Name))] != ""
	switch nextRebindStep(holder, wanted.UID, volume.Spec.PersistentVolumeReclaimPolicy, discarded, time.Now()) {
	case createHolder:
		return false, a.createSuccessor(ctx, &volume, wanted, size)
	case reportHolder:
		return false, errors.New("a pod still uses its earlier claim")
	case awaitHolder:
		return false, nil
	case retainVolume:
		return false, a.changeVolume(ctx, &volume, func() {
			volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
		})
	case deleteHolder:
		return false, client.IgnoreNotFound(a.Host.Delete(ctx, holder, client.Preconditions{UID: &holder.UID}))
	}
	finished := volume.DeepCopy()
	delete(finished.Annotations, rebindingAnnotation)
	delete(finished.Labels, tenant.ReleasedLabel)
	finished.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimPolicy(policy)
	if held := finished.Spec.ClaimRef; held != nil && held.UID == "" {
		held.UID = wanted.UID // No claim has it, so the volume counts as released.
	}
	// It was discarded between two claims, where discardVolumes cannot find it.
	if holder == nil {
		if err := teardown.SetFinalPolicy(ctx, a.Set, finished, corev1.PersistentVolumeReclaimDelete); err != nil {
			return false, err
		}
	}
	err = a.changeVolume(ctx, &volume, func() { volume = *finished })
	return err == nil, err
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
func (a *ledgerAnswer) isLiving(hostNamespace string) bool {
	return a.existing[hostNamespace] != nil && !owned.IsRetained(a.existing[hostNamespace])
}

// beginRebinding refuses what it can while the old claim still has its volume, rather than halfway.
func (a *ledgerAnswer) beginRebinding(
	ctx context.Context, volume *corev1.PersistentVolume, holder *corev1.PersistentVolumeClaim, wanted tenant.Rebinding,
) (refused bool, err error) {
	size := holder.Spec.Resources.Requests.Storage()
	switch successor := successorOf(volume, a.Cluster.ID(), wanted, *size); {
	case !a.isLiving(successor.Namespace):
		err = errNoNamespace
	case successor.Namespace != holder.Namespace:
		err = a.Host.Create(ctx, successor, client.DryRunAll)
	default:
		err = a.checkClaimsFit(ctx, holder.Namespace) // The new claim will take the old one's share.
	}
	if err != nil {
		return true, err
	}
	return false, a.changeVolume(ctx, volume, func() {
		record := fmt.Sprintf("%s %s %s", a.Cluster.ID(), volume.Spec.PersistentVolumeReclaimPolicy, size)
		metav1.SetMetaDataAnnotation(&volume.ObjectMeta, rebindingAnnotation, record)
		tenant.MarkReleased(&volume.ObjectMeta, time.Now()) // If the cluster goes meanwhile, the host's admin can still find it.
		volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	})
}

func (a *ledgerAnswer) checkClaimsFit(ctx context.Context, hostNamespace string) error {
	var backstop corev1.ResourceQuota
	err := a.Host.Get(ctx, client.ObjectKey{Namespace: hostNamespace, Name: backstopName}, &backstop)
	used := quota.Mask(backstop.Status.Used, []corev1.ResourceName{corev1.ResourcePersistentVolumeClaims, corev1.ResourceRequestsStorage})
	if fits, exceeded := quota.LessThanOrEqual(used, backstop.Spec.Hard); !fits {
		return fmt.Errorf("the namespace is past the quota of %s", slices.Min(exceeded))
	}
	return err
}

func (a *ledgerAnswer) createSuccessor(ctx context.Context, volume *corev1.PersistentVolume, wanted tenant.Rebinding, size string) error {
	request, err := resource.ParseQuantity(size)
	successor := successorOf(volume, a.Cluster.ID(), wanted, request)
	if err != nil || !a.isLiving(successor.Namespace) {
		return cmp.Or(err, errNoNamespace)
	}
	// The volume is never free, or any claim on the host could take it.
	err = a.changeVolume(ctx, volume, func() {
		volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: successor.Namespace, Name: successor.Name}
	})
	if err != nil {
		return err
	}
	return a.Host.Create(ctx, successor)
}

// holderOf returns the claim that has a volume or is about to, or nil.
func (a *ledgerAnswer) holderOf(ctx context.Context, volume *corev1.PersistentVolume) (*corev1.PersistentVolumeClaim, error) {
	held, claim := volume.Spec.ClaimRef, &corev1.PersistentVolumeClaim{}
	if held == nil {
		return nil, nil
	}
	err := a.Host.Live.Get(ctx, client.ObjectKey{Namespace: held.Namespace, Name: held.Name}, claim)
	if err != nil || claim.Spec.VolumeName != volume.Name || cmp.Or(held.UID, claim.UID) != claim.UID {
		return nil, client.IgnoreNotFound(err)
	}
	return claim, nil
}

func (a *ledgerAnswer) changeVolume(ctx context.Context, volume *corev1.PersistentVolume, change func()) error {
	before := volume.DeepCopy()
	change()
	return a.Host.Patch(ctx, volume, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func successorOf(
	volume *corev1.PersistentVolume, id tenant.ID, wanted tenant.Rebinding, size resource.Quantity,
) *corev1.PersistentVolumeClaim {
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
		tenant.MarkReleased(&claim.ObjectMeta, time.Now())
	}
	return claim
}

// isRebindingInto reports whether a namespace is needed for a volume that may have no claim at the moment.
func (a *ledgerAnswer) isRebindingInto(namespace string) bool {
	for _, value := range a.ledger.All(tenant.Rebind) {
		if wanted, _ := tenant.ParseRebinding(value); wanted.Namespace == namespace {
			return true
		}
	}
	return false
}
