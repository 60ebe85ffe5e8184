package namespaces

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/network"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/cluster/internal/pullsecret"
	"nestling.example/nestling/manager/cluster/internal/volumes"
	"nestling.example/nestling/tenant"
)

// A namespace takes a dozen requests, and a Service that comes with it waits only seconds. So many are set up at once.
const namespacesAtOnce = 16

// request is a line of the agent's about one of the tenant's namespaces.
type request struct {
	name string
	uid  types.UID
}

// lines are the manager's lines about one namespace. An empty value removes the line.
type lines map[tenant.Entry]string

// answer is how one request went.
type answer struct {
	name    string
	lines   lines
	problem error
	// undelivered is why the offer has not reached the namespace. The tenant's own pods need none of that.
	undelivered error
}

// answerLedger does what the agent has asked for, and writes all answers in one patch.
//
// Volumes are rebound here, and not by a controller of their own. A volume has no claim for a moment while it is rebound, and a
// release or a discard that ran at that moment would miss it.
func answerLedger(
	ctx context.Context, t parts.Tenant, config effective.Config, fence *network.Fence, record *corev1.ConfigMap,
) (Result, error) {
	existing, err := t.Namespaces(ctx, t.Set.Host)
	if err != nil {
		return Result{}, err
	}
	logins, recheckAt, err := pullsecret.Read(ctx, t, config.Installation)
	if err != nil {
		return Result{}, err
	}
	var patch tenant.LedgerPatch
	ledger, result := tenant.Ledger(record.Data), Result{Undelivered: map[string]error{}, RecheckAt: recheckAt}
	if next := volumes.Rebind(ctx, t, ledger, existing, &patch); !next.IsZero() {
		result.RecheckAt = next // It is the sooner one.
	}
	problems := []error{volumes.Discard(ctx, t, ledger, &patch)}
	released := releaseAll(ctx, t, ledger)
	granted := granter{t, config, fence, logins, limitAnnotations(config)}.grantAll(ctx, ledger, existing)
	for _, one := range slices.Concat(released, granted) {
		for entry, value := range one.lines {
			patch.Set(ledger, entry, one.name, value)
		}
		if one.undelivered != nil {
			result.Undelivered[t.ID().HostNamespace(one.name)] = one.undelivered
		}
		problems = append(problems, one.problem)
	}
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		problems = append(problems, checkLeftOver(ctx, t, ledger, existing[name]))
	}
	forgetStale(&patch, t.ID(), ledger, existing)
	if err := send(ctx, t.Set.Host, record, patch); err != nil {
		return result, err
	}
	result.Count = new(int32(len(existing)))
	result.Usage, err = usage(ctx, t, config.Limits.Quota)
	return result, first(append(problems, err)...)
}

// requests returns those of one kind by name, so that the same problem shows in each pass.
func requests(ledger tenant.Ledger, entry tenant.Entry) (sorted []request) {
	all := ledger.All(entry)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		sorted = append(sorted, request{name, types.UID(all[name])})
	}
	return sorted
}

// forgetStale drops the lines about namespaces that went without a release, or they would fill the ledger.
func forgetStale(patch *tenant.LedgerPatch, id tenant.ID, ledger tenant.Ledger, existing map[string]*corev1.Namespace) {
	for name := range ledger.All(tenant.Missing) {
		if existing[id.HostNamespace(name)] == nil {
			patch.Set(ledger, tenant.Missing, name, "")
		}
	}
	for _, entry := range []tenant.Entry{tenant.Refused, tenant.Absent} {
		for name := range ledger.All(entry) {
			if ledger[tenant.Wanted.Key(name)] == "" {
				patch.Set(ledger, entry, name, "")
			}
		}
	}
}

func send(ctx context.Context, host client.Writer, record *corev1.ConfigMap, patch tenant.LedgerPatch) error {
	if len(patch.Data) == 0 {
		return nil
	}
	content, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return host.Patch(ctx, record, client.RawPatch(types.MergePatchType, content))
}
