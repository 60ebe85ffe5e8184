package teardown

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/tenant"
)

// claimsPath is where the host asks before it deletes a tenant's claim for someone other than Nestling.
const claimsPath = "/keep-retained-volumes"

// claimDeletions gives the host's volume the tenant's Retain before its claim goes, as when someone deletes a tenant's host namespace.
// While the manager is down the claim stays, and its namespace's conditions say why.
type claimDeletions struct{ host *owned.Host }

func (d claimDeletions) Handle(ctx context.Context, request admission.Request) admission.Response {
	var claim corev1.PersistentVolumeClaim
	if err := json.Unmarshal(request.OldObject.Raw, &claim); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if ptr.Deref(request.DryRun, false) || claim.Spec.VolumeName == "" {
		return admission.Allowed("")
	}
	if err := d.keepVolume(ctx, &claim); err != nil {
		return admission.Errored(http.StatusInternalServerError, fmt.Errorf("keep the volume that its tenant retains: %w", err))
	}
	return admission.Allowed("")
}

func (d claimDeletions) keepVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	var namespace corev1.Namespace
	if err := d.host.Live.Get(ctx, client.ObjectKey{Name: claim.Namespace}, &namespace); err != nil {
		return err
	}
	if !outlastsClaim(claim, &namespace) {
		return nil
	}
	volume, err := volumeOf(ctx, d.host.Live, claim)
	if volume == nil || volume.Spec.PersistentVolumeReclaimPolicy == keepData && volume.Labels[tenant.ReleasedLabel] != "" {
		return err
	}
	return patch.Edit(ctx, d.host, volume, func() {
		volume.Spec.PersistentVolumeReclaimPolicy = keepData
		markLeft(volume, tenant.ID(namespace.Labels[tenant.Label]), d.host.Clock.Now())
	})
}

// outlastsClaim reports whether a volume must stay when someone on the host deletes its claim. The host's admin frees a released volume
// by deleting only its claim. If the claim is already being deleted, the first deletion has decided.
func outlastsClaim(claim *corev1.PersistentVolumeClaim, namespace *corev1.Namespace) bool {
	isFreed := claim.Labels[tenant.ReleasedLabel] != "" && namespace.DeletionTimestamp == nil
	isTenants := tenant.ID(namespace.Labels[tenant.Label]).Owns(claim)
	return isTenants && askedPolicy(claim) == keepData && !isFreed && claim.DeletionTimestamp == nil
}
