package cluster

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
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

// release deletes the host namespace of one that the tenant has deleted. The tenant's claims have gone one by
// one before that, so a claim or a snapshot that is still there is retained or left over, and keeps the namespace.
func (a *ledgerAnswer) release(ctx context.Context, name string, uid types.UID) error {
	// A restore has brought this very namespace back.
	if a.ledger.Has(tenant.Wanted, name, uid) {
		a.forgetRelease(name)
		return nil
	}
	wantedAgain := a.ledger[tenant.Wanted.Key(name)] != ""
	if !wantedAgain {
		a.set(tenant.Refused, name, "")
		a.set(tenant.Absent, name, "")
	}
	if a.ledger.Has(tenant.Granted, name, uid) {
		a.set(tenant.Granted, name, "")
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: a.Cluster.ID().HostNamespace(name)}}
	found, err := a.Host.Find(ctx, namespace)
	if err != nil {
		return err
	}
	if !found || tenant.SourceUID(namespace) != uid {
		a.forgetRelease(name)
		return nil
	}
	stored, err := clusters.StoredData(ctx, a.Set, client.InNamespace(namespace.Name))
	if err != nil {
		return err
	}
	switch (releasedNamespace{holdsData: len(stored) > 0, awaitsVolume: a.isRebindingInto(name), wantedAgain: wantedAgain}).next() {
	case deleteNamespace:
		return a.Remove(ctx, namespace)
	case leaveNamespace:
		return nil
	}
	if err := teardown.RetainClaims(ctx, a.Set, namespace.Name); err != nil || a.ledger.Has(tenant.Kept, name, uid) {
		return err
	}
	if err := teardown.LeaveOnlyClaims(ctx, a.Set, namespace.Name); err != nil {
		return err
	}
	a.set(tenant.Kept, name, string(uid))
	return nil
}

func (a *ledgerAnswer) forgetRelease(name string) {
	a.set(tenant.Released, name, "")
	a.set(tenant.Kept, name, "")
}

// discardVolumes deletes the claims behind the released volumes whose policy the tenant has set to Delete. Their namespace may
// be one in which the agent has no rights any more, and their class one that retains.
func (a *ledgerAnswer) discardVolumes(ctx context.Context) error {
	discarded := a.ledger.All(tenant.Discarded)
	if len(discarded) == 0 {
		return nil
	}
	claims, err := clusters.BoundClaims(ctx, a.Set)
	if err != nil {
		return err
	}
	for key, volume := range discarded {
		// It has no claim for a moment.
		if a.ledger[tenant.Rebind.Key(key)] != "" {
			continue
		}
		a.set(tenant.NotRebound, key, "")
		if i := slices.IndexFunc(claims, func(claim corev1.PersistentVolumeClaim) bool { return claim.Spec.VolumeName == volume }); i >= 0 {
			if err := teardown.Discard(ctx, a.Set, &claims[i]); err != nil {
				return err
			}
		}
		a.set(tenant.Discarded, key, "")
	}
	return nil
}

// reportLeftOver stops a namespace's pods only on the agent's word, since the ledger itself may have been lost.
func (a *ledgerAnswer) reportLeftOver(ctx context.Context, namespace *corev1.Namespace) error {
	switch {
	case !isLeftOver(namespace, a.ledger):
		return nil
	case a.ledger.Has(tenant.Missing, tenant.SourceName(namespace), tenant.SourceUID(namespace)):
		return cmp.Or(a.stopNewer(ctx, namespace), errLeftOver(namespace))
	}
	return errLeftOver(namespace)
}

// isLeftOver reports whether a host namespace's source went missing without being deleted, as after a restore.
func isLeftOver(namespace *corev1.Namespace, ledger tenant.Ledger) bool {
	name, uid := tenant.SourceName(namespace), tenant.SourceUID(namespace)
	return namespace.DeletionTimestamp == nil && !ledger.Has(tenant.Wanted, name, uid) && !ledger.Has(tenant.Released, name, uid)
}

func errLeftOver(namespace *corev1.Namespace) error {
	return report.Waiting("NamespaceLeftOver",
		"the host namespace %q stands for a namespace %q that the tenant no longer has, "+
			"and is kept because it may hold data; delete it on the host when it is not needed",
		namespace.Name, tenant.SourceName(namespace))
}
