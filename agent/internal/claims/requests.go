package claims

import (
	"context"
	"fmt"

	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// requests asks the manager, through the ledger, to change the host's volumes.
type requests struct{ ledger *namespaces.Ledger }

// discard has the manager delete a volume whose claim is gone.
func (r requests) discard(ctx context.Context, volume string) error {
	// The manager removes the line when it is done, and the cache may still have it. So it is always written.
	var change tenant.LedgerPatch
	change.Set(nil, tenant.Discarded, tenant.Hash(volume), volume)
	return r.ledger.Write(ctx, change)
}

// rebind has the manager give a volume to another host claim. It always returns an error, which says what the claim waits for.
func (r requests) rebind(ctx context.Context, t translate.Tenant, wanted tenant.Rebinding) error {
	if err := r.ledger.Set(ctx, tenant.Rebind, tenant.Hash(wanted.Volume), wanted.String()); err != nil {
		return err
	}
	return rebindingAnswer(t, r.ledger.Read(), wanted)
}

// forgetRefusal drops the manager's last refusal to rebind a volume.
func (r requests) forgetRefusal(ctx context.Context, volume string) error {
	return r.ledger.Set(ctx, tenant.NotRebound, tenant.Hash(volume), "")
}

// isRebinding reports whether the manager has yet to move a volume to another host claim.
func (r requests) isRebinding(volume string) bool {
	return r.ledger.Read()[tenant.Rebind.Key(tenant.Hash(volume))] != ""
}

func rebindingAnswer(t translate.Tenant, ledger tenant.Ledger, wanted tenant.Rebinding) error {
	request := fmt.Sprintf("give it the volume %q", wanted.Volume)
	if wanted.UID == tenant.NoClaim {
		request = fmt.Sprintf("free its name from the retained volume %q", wanted.Volume)
	}
	if why := ledger[tenant.NotRebound.Key(tenant.Hash(wanted.Volume))]; why != "" {
		return syncerror.New("VolumeNotRebound", "the host cannot %s: %s", request, t.Message(why))
	}
	return syncerror.New("WaitingForVolume", "waiting for Nestling's manager to %s", request)
}

// renamingsIn returns the volumes of a namespace that the manager has yet to move to free a claim's name, each with its refusal or "".
func renamingsIn(t translate.Tenant, ledger tenant.Ledger, namespace string) map[string]string {
	refusals := map[string]string{}
	for key, value := range ledger.All(tenant.Rebind) {
		if wanted, _ := tenant.ParseRebinding(value); wanted == tenant.Renaming(wanted.Volume, namespace) {
			refusals[wanted.Volume] = t.Message(ledger[tenant.NotRebound.Key(key)])
		}
	}
	return refusals
}
