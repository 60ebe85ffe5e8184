package endpoints

import (
	"context"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/tenant"
)

// removeFormerSlices serves formats v1 and v2, which gave the copy of an EndpointSlice another name. It removes such a
// copy once the new one is there.
func removeFormerSlices(shared *kinds.Shared, kind *kinds.Kind[endpointSlice]) {
	changed := shared.Queues.New("former-slices", 1, func(ctx context.Context, name queue.Key) error {
		hostNS := shared.HostNamespaces.Get(name.Namespace)
		if hostNS == nil {
			return nil
		}
		former := kind.OnHost.Get(hostNS, "nestling.slice."+tenant.Hash(name.Name))
		source := kind.InTenant.Get(name.Namespace, name.Name)
		awaitsCopy := source != nil && isHandMade(source) && kind.OnHost.Get(hostNS, sliceName(name.Name)) == nil
		if former == nil || !shared.ID.Owns(former) || awaitsCopy {
			return nil
		}
		return objects.Remove(ctx, kind.HostAPI(hostNS), former, nil)
	})
	kind.OnHost.OnChange(func(hostNS *hostcache.Namespace, host endpointSlice) {
		changed.Add(hostNS.Key(tenant.SourceName(host)))
	})
}
