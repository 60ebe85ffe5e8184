package addons

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/apply"
	"nestling.example/nestling/manager/addons/internal/chart"
	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/manager/addons/internal/neighbours"
	"nestling.example/nestling/manager/addons/internal/prune"
)

// installer brings one addon's content into one cluster.
type installer struct {
	target     *target
	cluster    *remote.Connection
	inventory  *inventory.Inventory
	neighbours neighbours.Neighbours
	departures prune.Departures
	applier    *apply.Applier
	pruner     prune.Pruner
}

func (r *reconciler) install(ctx context.Context, t *target, pruner prune.Pruner, source *content.Content, turns *rollout) error {
	wanted, err := source.For(t.cluster)
	if err != nil {
		return err
	}
	objects, err := content.Place(pruner.Cluster.API, wanted.Objects, metav1.NamespaceDefault)
	if err != nil {
		return err
	}
	if err := content.RefuseRepeats(objects); err != nil {
		return err
	}
	pruner.Change = changeTo(wanted, t.addon)
	i := installer{
		target: t, cluster: pruner.Cluster, inventory: pruner.Inventory, neighbours: pruner.Neighbours, pruner: pruner,
		departures: prune.Departures{Host: r.host, Cluster: t.cluster},
		applier:    apply.New(pruner.Cluster.API, t.cluster.UID, pruner.Inventory, r.applied),
	}
	changedJobs, err := i.admit(ctx, wanted.Revision, objects, turns, r.host.Clock)
	if err != nil {
		return err
	}
	held := inventory.RefsOf(objects)
	if wanted.Chart != nil {
		held = append(held, wanted.Chart.Release.Object())
	}
	if err := i.claim(ctx, held, wanted.Chart == nil); err != nil {
		return err
	}
	if err := i.departures.Forget(ctx, i.inventory.Owner.ID); err != nil {
		return err
	}
	applied, err := i.applyManifests(ctx, objects, wanted.Namespaces, changedJobs)
	if err != nil {
		return err
	}
	released, err := i.ensureRelease(ctx, wanted, held)
	if err != nil {
		return err
	}
	if err := i.keepOnly(ctx, wanted, inventory.Union(held, inventory.RefsOf(released))); err != nil {
		return err
	}
	return i.applier.Health(ctx, slices.Concat(applied, released))
}

// changeTo describes to the pruner why an addon that stays in a cluster might drop objects.
func changeTo(wanted *content.Content, addon *addonsv1.NestedAddon) prune.Change {
	change := prune.Change{
		Selected: true, Source: wanted.SourceRevision, LacksValues: wanted.LacksValues,
		NoPruning: addon.Spec.Prune == addonsv1.PruneDisabled,
	}
	if wanted.Chart != nil {
		change.Release = &wanted.Chart.Release
	}
	return change
}

// admit loads the inventory, and holds back new content that is too early or would fail halfway. Repairs are never held back.
func (i installer) admit(
	ctx context.Context, revision string, objects []content.Object, turns *rollout, clock clock.PassiveClock,
) (changedJobs []inventory.Ref, _ error) {
	if _, err := i.inventory.Load(ctx); err != nil {
		return nil, err
	}
	t := i.target
	if i.inventory.Revision == revision {
		turns.skipTurn(&t.state)
		return nil, nil
	}
	if err := i.neighbours.Await(ctx, t.addon.Spec.DependsOn); err != nil {
		return nil, err
	}
	if err := turns.takeTurn(&t.state, t.cluster.Namespace, clock.Now()); err != nil {
		return nil, err
	}
	return i.applier.Validate(ctx, objects)
}

// claim enters objects into the inventory, unless another addon holds one of them. Only a claim of all that
// the addon has withdraws what was denied before.
func (i installer) claim(ctx context.Context, wanted []inventory.Ref, isAll bool) error {
	i.cluster.Turn.Lock()
	defer i.cluster.Turn.Unlock()
	others, err := i.inventory.Load(ctx)
	if err != nil {
		return err
	}
	rivals, err := i.rivals(ctx, sets.New(wanted...), others)
	if err != nil {
		return err
	}
	if isAll {
		i.inventory.Denied = nil
	}
	conflict, contested := i.inventory.Claim(wanted, rivals)
	if conflict != nil {
		i.target.contested = conflict
	} else if contested != nil {
		i.target.contested = contested
	}
	if err := i.inventory.Save(ctx); err != nil {
		return err
	}
	return conflict
}

// rivals returns the records that a claim must respect. It deletes an abandoned one that is in the way.
func (i installer) rivals(
	ctx context.Context, wanted sets.Set[inventory.Ref], others map[string]inventory.Record,
) (map[string]inventory.Record, error) {
	rivals := map[string]inventory.Record{}
	for id, record := range others {
		switch {
		case i.neighbours.IsOverruled(ctx, id):
			// The other addon then finds the conflict, and stops.
		case wanted.HasAny(record.Objects...) && i.neighbours.IsAbandoned(ctx, id):
			// With a record of its departure, the inventory is needed to remove that addon's other objects.
			hasDeparted, err := i.departures.Has(ctx, id)
			if err == nil && !hasDeparted {
				err = record.Delete(ctx, i.cluster.API)
			}
			if err != nil {
				return nil, err
			}
		default:
			rivals[id] = record
		}
	}
	return rivals, nil
}

// applyManifests returns the objects that the cluster should now have.
func (i installer) applyManifests(
	ctx context.Context, objects []content.Object, namespaces []string, changedJobs []inventory.Ref,
) ([]content.Object, error) {
	if err := i.applier.MarkTakenOver(ctx, objects); err != nil {
		return nil, err
	}
	for _, namespace := range namespaces {
		if err := i.cluster.EnsureNamespace(ctx, namespace); err != nil {
			return nil, err
		}
	}
	for _, job := range changedJobs {
		if err := i.pruner.DeleteOwn(ctx, job); err != nil {
			return nil, err
		}
	}
	return i.applier.Manifests(ctx, objects)
}

// ensureRelease runs Helm if the release is not the wanted one, and otherwise repairs its objects from the
// manifest that Helm stored. It returns those objects.
func (i installer) ensureRelease(ctx context.Context, wanted *content.Content, held []inventory.Ref) ([]content.Object, error) {
	task := wanted.Chart
	if task == nil {
		return nil, nil
	}
	if err := i.pruner.EarlierReleases(ctx); err != nil {
		return nil, err
	}
	stored, err := helm.Latest(ctx, i.cluster.API, task.Release)
	if err != nil {
		return nil, err
	}
	if !stored.Fulfils(*task) {
		return nil, i.pruner.RunHelm(ctx, *task, wanted.Revision)
	}
	if err := i.pruner.Job.Remove(ctx); err != nil {
		return nil, err
	}
	objects, err := chart.Objects(i.cluster.API, task.Release, stored, len(task.Chart.SecretValues) > 0)
	if err != nil {
		return nil, err
	}
	objects = chart.Repairable(objects)
	if err := i.claim(ctx, inventory.Union(held, inventory.RefsOf(objects)), true); err != nil {
		return nil, err
	}
	return objects, i.applier.Release(ctx, task.Release, objects)
}

// keepOnly prunes all but the held objects, and records that the content has been applied in full.
func (i installer) keepOnly(ctx context.Context, wanted *content.Content, held []inventory.Ref) error {
	if !i.pruner.Change.NoPruning {
		if wanted.EmptySource != "" && !sets.New(held...).HasAll(i.inventory.Objects...) {
			return report.Waiting("EmptySource",
				"%s holds no object, so nothing is pruned; fill it, or remove it to delete what it held", wanted.EmptySource)
		}
		if err := i.pruner.Prune(ctx, held); err != nil {
			return err
		}
	}
	i.inventory.Objects, i.inventory.Revision, i.inventory.Source = held, wanted.Revision, wanted.SourceRevision
	return i.inventory.Save(ctx)
}
