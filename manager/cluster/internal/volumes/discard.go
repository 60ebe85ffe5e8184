package volumes

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// Discard deletes the claims behind the released volumes whose policy the tenant has set to Delete, and adds the answers to a patch.
// The agent cannot do this: it may have no rights in their namespace any more, and their class may be one that retains.
func Discard(ctx context.Context, t parts.Tenant, ledger tenant.Ledger, answers *tenant.LedgerPatch) error {
	discarded := ledger.All(tenant.Discarded)
	if len(discarded) == 0 {
		return nil
	}
	claims, err := clusters.BoundClaims(ctx, t.Set)
	if err != nil {
		return err
	}
	for key, volume := range discarded {
		// A volume that is being rebound has no claim for a moment.
		if ledger[tenant.Rebind.Key(key)] != "" {
			continue
		}
		answers.Set(ledger, tenant.NotRebound, key, "")
		if i := slices.IndexFunc(claims, func(claim corev1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName == volume }); i >= 0 {
			if err := teardown.Discard(ctx, t.Set, &claims[i]); err != nil {
				return err
			}
		}
		answers.Set(ledger, tenant.Discarded, key, "")
	}
	return nil
}
