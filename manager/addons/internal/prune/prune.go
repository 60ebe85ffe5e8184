// Package prune deletes the objects and releases that an addon no longer has in a cluster. It keeps what another addon wants,
// and data that nobody has asked to delete. The decision is in plan.go.
package prune

import (
	"context"
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/apply"
	"nestling.example/nestling/manager/addons/internal/chart"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/manager/addons/internal/neighbours"
)

// permanentNamespaces cannot be deleted, though a manifest may declare them.
var permanentNamespaces = []string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic}

// Pruner deletes from one inventory, which must have been loaded.
type Pruner struct {
	Cluster     *remote.Connection
	ClusterName string
	Inventory   *inventory.Inventory
	Neighbours  neighbours.Neighbours
	Job         chart.Job
	Reporter    *report.Reporter
	Change      Change
}

// Prune removes all that the inventory has but keep. The caller then updates the inventory.
func (p Pruner) Prune(ctx context.Context, keep []inventory.Ref) error {
	return p.prune(ctx, keep, nil)
}

// Repeat removes from a restored inventory what went when its addon left.
func (p Pruner) Repeat(ctx context.Context, left Departure) error {
	return p.prune(ctx, left.kept(p.Inventory.Objects), &left)
}

// DeleteOwn deletes one object that the addon has created, so that it can be created again.
func (p Pruner) DeleteOwn(ctx context.Context, item inventory.Ref) error {
	return p.remove(ctx, plan{}, item)
}

func (p Pruner) prune(ctx context.Context, keep []inventory.Ref, left *Departure) error {
	dropped := slices.DeleteFunc(slices.Clone(p.Inventory.Objects), sets.New(keep...).Has)
	if len(dropped) == 0 {
		return nil
	}
	decided, err := p.plan(ctx, keep)
	if err != nil {
		return err
	}
	// A release goes first, since its hooks may need the Secrets that were copied for it.
	// Helm's Job cannot start in a namespace that is being deleted, so there the release stays installed.
	for _, item := range dropped {
		if release, isRelease := item.Release(); isRelease && !decided.needed.Has(item) && !p.Change.WithNamespace {
			if err := p.uninstall(ctx, release); err != nil {
				return err
			}
		}
	}
	slices.SortStableFunc(dropped, compareDeletion)
	var waiting error
	for _, item := range dropped {
		err := p.remove(ctx, left.planFor(item, decided), item)
		if err != nil && !report.IsWaiting(err) {
			return fmt.Errorf("delete %s: %w", item, err)
		}
		if waiting == nil {
			waiting = err
		}
	}
	return waiting
}

// compareDeletion is the reverse of an apply's order. A webhook that outlived its Service could refuse all that is left.
func compareDeletion(a, b inventory.Ref) int {
	first, second := schema.GroupKind{Group: a.Group, Kind: a.Kind}, schema.GroupKind{Group: b.Group, Kind: b.Kind}
	switch {
	case first == second:
		return 0
	case ssa.IsLessThan(first, second):
		return 1
	}
	return -1
}

// plan finds out what the other addons want, and where the cluster has data if that must stay.
func (p Pruner) plan(ctx context.Context, keep []inventory.Ref) (plan, error) {
	records, err := p.Inventory.Others(ctx)
	if err != nil {
		return plan{}, err
	}
	wanted, charts, err := p.Neighbours.Wants(ctx, p.Cluster.API, records)
	if err != nil {
		return plan{}, err
	}
	decided := newPlan(p.Change.whyUnasked(p.Inventory.Record), slices.Concat(keep, wanted), charts)
	if decided.unasked == "" {
		return decided, nil
	}
	return p.withData(ctx, decided)
}

// withData adds to a plan where the cluster has data.
func (p Pruner) withData(ctx context.Context, base plan) (_ plan, err error) {
	base.claimOwners, base.dataNamespaces, err = p.dependents().claims(ctx)
	if err != nil {
		return base, err
	}
	for _, item := range p.Inventory.Objects {
		if _, isRelease := item.Release(); isRelease || !isCustom(item) || item.Namespace == "" || base.dataNamespaces.Has(item.Namespace) {
			continue
		}
		live, err := inventory.Find(ctx, p.Cluster.API, item)
		if err != nil {
			return base, err
		}
		if live != nil && hasOperator(item, live) {
			base.dataNamespaces.Insert(item.Namespace)
		}
	}
	return base, nil
}

func (p Pruner) dependents() dependents { return dependents{p.Cluster.API, p.Cluster.Discovery} }

func (p Pruner) remove(ctx context.Context, decided plan, item inventory.Ref) error {
	live, err := inventory.Find(ctx, p.Cluster.API, item)
	if live == nil {
		return err
	}
	if !p.mayDelete(item, live) {
		return nil
	}
	why := decided.whyKeep(item, live, "")
	if why == "" {
		inside, err := p.dependents().content(ctx, item)
		if err != nil {
			return fmt.Errorf("find out what it holds: %w", err)
		}
		why = decided.whyKeep(item, live, inside)
	}
	if why != "" {
		return p.leave(ctx, decided, item, live, why)
	}
	inBackground := client.PropagationPolicy(metav1.DeletePropagationBackground)
	err = p.Cluster.API.Delete(ctx, live, client.Preconditions{UID: &live.UID}, inBackground)
	if err == nil {
		p.Reporter.Record(ctx, p.Inventory.Owner.Object, report.Event{
			Reason: "Pruned", Message: fmt.Sprintf("Deleted %s in the cluster %s", item, p.ClusterName), Related: live,
		})
	}
	return client.IgnoreNotFound(err)
}

// mayDelete reports whether the addon has created an object, and it is still marked as the addon's.
func (p Pruner) mayDelete(item inventory.Ref, live metav1.Object) bool {
	isPermanent := item.IsNamespace() && slices.Contains(permanentNamespaces, item.Name)
	return !isPermanent && inventory.IsCreatedBy(live, p.Inventory.Owner.ID) && live.GetDeletionTimestamp() == nil
}

// leave marks an object that stays, so that a chart can take it over, and says why it stays.
func (p Pruner) leave(ctx context.Context, decided plan, item inventory.Ref, live client.Object, why string) error {
	if err := inventory.SetLeft(ctx, p.Cluster.API, live, p.Inventory.Owner.ID); err != nil {
		return client.IgnoreNotFound(err)
	}
	if decided.awaited != "" {
		return apply.InProgress("waiting to see if the chart of the addon %q takes %s", decided.awaited, item)
	}
	p.Reporter.Record(ctx, p.Inventory.Owner.Object, report.Event{
		Reason: "Kept", Message: fmt.Sprintf("Left %s in the cluster %s, because %s", item, p.ClusterName, why),
		IsWarning: !decided.needed.Has(item), Related: live,
	})
	return nil
}
