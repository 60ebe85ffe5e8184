package addons

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/helm"
)

// ensureRelease runs Helm if the release is not the wanted one, and otherwise repairs its objects from the
// manifest that Helm stored. It returns those objects.
func (t *target) ensureRelease(ctx context.Context, held []ref) ([]object, error) {
	task := t.content.chart
	if task == nil {
		return nil, nil
	}
	if err := t.removeEarlierReleases(ctx); err != nil {
		return nil, err
	}
	stored, err := helm.Latest(ctx, t.Client, task.Release)
	if err != nil {
		return nil, err
	}
	if !stored.Fulfils(*task) {
		return nil, t.runHelm(ctx, *task)
	}
	if err := t.removeJob(ctx); err != nil {
		return nil, err
	}
	objects, err := t.objectsOf(stored, task.Release, len(task.Chart.SecretValues) > 0)
	// A Job of a chart may delete itself when it is done, and must not be run again for that.
	objects = withoutRepeats(slices.DeleteFunc(objects, isJob))
	if err == nil {
		err = t.claim(ctx, union(held, refsOf(objects)), true)
	}
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		helm.Mark(object, task.Release)
	}
	return objects, t.apply(ctx, helm.FieldManager, objects)
}

func (t *target) objectsOf(stored *helm.Stored, release helm.Release, confidential bool) ([]object, error) {
	objects, err := decode("the release's manifest", []byte(stored.Manifest), confidential)
	if err != nil {
		return nil, err
	}
	return t.place(objects, release.Namespace)
}

// toSpare returns the objects that the addon would keep if Helm dropped them now.
func (t *target) toSpare(ctx context.Context) (spared []helm.Object, _ error) {
	plan, err := t.planPruning(ctx, nil)
	if err != nil {
		return nil, err
	}
	for _, item := range t.inventory.Objects {
		if _, isRelease := item.release(); isRelease || plan.unasked == "" && !plan.needed.Has(item) {
			continue
		}
		live, err := t.find(ctx, item)
		if err != nil {
			return nil, err
		}
		if live != nil && plan.whyKeep(item, live, "") != "" {
			spared = append(spared, helm.Object(item))
		}
	}
	return spared, nil
}

// withoutRepeats keeps the last of each object, as Helm's apply does.
func withoutRepeats(objects []object) []object {
	last := map[ref]*unstructured.Unstructured{}
	for _, object := range objects {
		last[refOf(object)] = object.Unstructured
	}
	return slices.DeleteFunc(objects, func(object object) bool { return last[refOf(object)] != object.Unstructured })
}

// isEarlierReleaseOf tells the releases that an addon's chart has had under another name or namespace.
func isEarlierReleaseOf(addon *addonsv1.NestedAddon) func(ref) bool {
	return func(item ref) bool {
		release, isRelease := item.release()
		return isRelease && addon.Spec.Helm != nil && release != releaseOf(addon)
	}
}

// removeEarlierReleases comes before an install under another name or namespace, since Helm takes over none of their objects.
// Their data stays, for the new release or for a person. It leaves the inventory, or the next pruning would delete it.
func (t *target) removeEarlierReleases(ctx context.Context) error {
	kept := slices.DeleteFunc(slices.Clone(t.inventory.Objects), isEarlierReleaseOf(t.addon))
	if len(kept) == len(t.inventory.Objects) || t.addon.Spec.Prune == addonsv1.PruneDisabled {
		return nil
	}
	if err := t.prune(ctx, kept); err != nil {
		return err
	}
	plan, err := t.withData(ctx, pruning{unasked: renamed})
	if err != nil {
		return err
	}
	var held []ref
	for _, item := range kept {
		live, err := t.find(ctx, item)
		if live != nil && plan.whyKeep(item, live, "") != "" {
			err = t.remove(ctx, plan, item)
		} else {
			held = append(held, item)
		}
		if err != nil {
			return err
		}
	}
	t.inventory.Objects = held
	return t.saveInventory(ctx)
}

func (t *target) removeRelease(ctx context.Context, release helm.Release) error {
	stored, err := helm.Latest(ctx, t.Client, release)
	if err != nil {
		return err
	}
	if stored == nil || stored.Labels[helm.AddonLabel] != t.id() {
		return t.removeJob(ctx)
	}
	// Helm leaves some objects to the addon, and those of an install that has failed are not in the inventory yet.
	if objects, err := t.objectsOf(stored, release, true); err == nil && t.inventory.Revision == "" {
		t.inventory.Objects = union(t.inventory.Objects, refsOf(objects))
		if err := t.saveInventory(ctx); err != nil {
			return err
		}
	}
	return t.runHelm(ctx, helm.Task{Release: release})
}
