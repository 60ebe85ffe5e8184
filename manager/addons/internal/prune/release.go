package prune

import (
	"context"
	"slices"

	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/manager/addons/internal/chart"
	"nestling.example/nestling/manager/addons/internal/inventory"
)

// RunHelm starts a task or follows it, and returns what is being waited for. An upgrade deletes objects too, so Helm is told
// which ones to spare.
func (p Pruner) RunHelm(ctx context.Context, task helm.Task, identity string) error {
	if err := p.Job.AwaitLast(ctx, identity); err != nil {
		return err
	}
	decided, err := p.plan(ctx, nil)
	if err != nil {
		return err
	}
	for _, item := range p.Inventory.Objects {
		if _, isRelease := item.Release(); isRelease || decided.unasked == "" && !decided.needed.Has(item) {
			continue
		}
		live, err := inventory.Find(ctx, p.Cluster.API, item)
		if err != nil {
			return err
		}
		if live != nil && decided.whyKeep(item, live, "") != "" {
			task.Spare = append(task.Spare, item)
		}
	}
	return p.Job.Start(ctx, task, identity)
}

// uninstall returns nil once the addon has no such release.
func (p Pruner) uninstall(ctx context.Context, release helm.Release) error {
	stored, err := helm.Latest(ctx, p.Cluster.API, release)
	if err != nil {
		return err
	}
	if stored == nil || stored.Labels[helm.AddonLabel] != p.Inventory.Owner.ID {
		return p.Job.Remove(ctx)
	}
	// Helm leaves some objects to the addon, and those of an install that has failed are not in the inventory yet.
	if objects, err := chart.Objects(p.Cluster.API, release, stored, true); err == nil && p.Inventory.Revision == "" {
		p.Inventory.Objects = inventory.Union(p.Inventory.Objects, inventory.RefsOf(objects))
		if err := p.Inventory.Save(ctx); err != nil {
			return err
		}
	}
	return p.RunHelm(ctx, helm.Task{Release: release}, "uninstall/"+release.Namespace+"/"+release.Name)
}

// EarlierReleases uninstalls what the addon's chart has installed under another name or namespace. That must come before the new
// install, since Helm takes over no object of another release.
func (p Pruner) EarlierReleases(ctx context.Context) error {
	rest := slices.DeleteFunc(slices.Clone(p.Inventory.Objects), p.Change.isEarlierRelease)
	if len(rest) == len(p.Inventory.Objects) || p.Change.NoPruning {
		return nil
	}
	if err := p.Prune(ctx, rest); err != nil {
		return err
	}
	held, err := p.leaveData(ctx, rest)
	if err != nil {
		return err
	}
	p.Inventory.Objects = held
	return p.Inventory.Save(ctx)
}

// leaveData leaves those of the items that may hold a renamed release's data, and returns the others. The data must not stay in the
// inventory, or the next pruning would delete it.
func (p Pruner) leaveData(ctx context.Context, items []inventory.Ref) (others []inventory.Ref, _ error) {
	decided, err := p.withData(ctx, plan{unasked: renamed})
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		live, err := inventory.Find(ctx, p.Cluster.API, item)
		if err != nil {
			return nil, err
		}
		var why string
		if live != nil {
			why = decided.whyKeep(item, live, "")
		}
		if why == "" {
			others = append(others, item)
		} else if p.mayDelete(item, live) {
			if err := p.leave(ctx, decided, item, live, why); err != nil {
				return nil, err
			}
		}
	}
	return others, nil
}
