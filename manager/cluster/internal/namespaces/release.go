package namespaces

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/cluster/internal/volumes"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// releasedNamespace is what is known of the host namespace of one that the tenant has deleted.
type releasedNamespace struct{ holdsData, awaitsVolume, wantedAgain bool }

type releaseStep string

const deleteNamespace, leaveNamespace, keepForData releaseStep = "delete", "leave", "keep for its data"

func (r releasedNamespace) next() releaseStep {
	switch {
	case r.holdsData && !r.wantedAgain:
		return keepForData
	case r.holdsData || r.awaitsVolume:
		return leaveNamespace
	}
	return deleteNamespace
}

func releaseAll(ctx context.Context, t parts.Tenant, ledger tenant.Ledger) []answer {
	released := requests(ledger, tenant.Released)
	answers := make([]answer, len(released))
	workqueue.ParallelizeUntil(ctx, namespacesAtOnce, len(released), func(i int) {
		written, err := release(ctx, t, ledger, released[i])
		answers[i] = answer{name: released[i].name, lines: written, problem: err}
	})
	return answers
}

// release deletes the host namespace of one that the tenant has deleted. The tenant's claims have gone one by
// one before that, so a claim or a snapshot that is still there is retained or left over, and keeps the namespace.
func release(ctx context.Context, t parts.Tenant, ledger tenant.Ledger, asked request) (lines, error) {
	// A restore has brought this very namespace back.
	if ledger.Has(tenant.Wanted, asked.name, asked.uid) {
		return lines{tenant.Released: "", tenant.Kept: ""}, nil
	}
	written, wantedAgain := lines{}, ledger[tenant.Wanted.Key(asked.name)] != ""
	if !wantedAgain {
		written[tenant.Refused], written[tenant.Absent] = "", ""
	}
	if ledger.Has(tenant.Granted, asked.name, asked.uid) {
		written[tenant.Granted] = ""
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.ID().HostNamespace(asked.name)}}
	found, err := t.Set.Host.Find(ctx, namespace)
	if err != nil {
		return written, err
	}
	if !found || tenant.SourceUID(namespace) != asked.uid {
		written[tenant.Released], written[tenant.Kept] = "", ""
		return written, nil
	}
	stored, err := clusters.StoredData(ctx, t.Set, client.InNamespace(namespace.Name))
	if err != nil {
		return written, err
	}
	awaitsVolume := volumes.IsRebindingInto(ledger, asked.name)
	released := releasedNamespace{holdsData: len(stored) > 0, awaitsVolume: awaitsVolume, wantedAgain: wantedAgain}
	switch released.next() {
	case deleteNamespace:
		return written, t.Set.Remove(ctx, namespace)
	case leaveNamespace:
		return written, nil
	}
	if err := teardown.RetainClaims(ctx, t.Set, namespace.Name); err != nil || ledger.Has(tenant.Kept, asked.name, asked.uid) {
		return written, err
	}
	if err := teardown.LeaveOnlyClaims(ctx, t.Set, namespace.Name); err != nil {
		return written, err
	}
	written[tenant.Kept] = string(asked.uid)
	return written, nil
}
