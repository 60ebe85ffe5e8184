package neighbours

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
)

// RefuseCycle fails for an addon that depends on itself, directly or through others.
func RefuseCycle(ctx context.Context, host client.Reader, addon *addonsv1.NestedAddon) error {
	if len(addon.Spec.DependsOn) == 0 {
		return nil
	}
	var addons addonsv1.NestedAddonList
	if err := host.List(ctx, &addons, client.InNamespace(addon.Namespace)); err != nil {
		return err
	}
	needs := map[string][]string{}
	for _, each := range addons.Items {
		for _, dependency := range each.Spec.DependsOn {
			needs[each.Name] = append(needs[each.Name], dependency.Name)
		}
	}
	if cycle := cycleThrough(addon.Name, needs); cycle != nil {
		return report.Waiting("DependencyCycle", "spec.dependsOn forms a cycle: %s; remove one of its links", strings.Join(cycle, " → "))
	}
	return nil
}

// cycleThrough returns a chain of needs that leads from start back to it, or nil.
func cycleThrough(start string, needs map[string][]string) []string {
	visited := map[string]bool{}
	var walk func(chain []string) []string
	walk = func(chain []string) []string {
		for _, next := range needs[chain[len(chain)-1]] {
			longer := append(slices.Clip(chain), next)
			if next == start {
				return longer
			}
			if !visited[next] {
				visited[next] = true
				if cycle := walk(longer); cycle != nil {
					return cycle
				}
			}
		}
		return nil
	}
	return walk([]string{start})
}

// Await returns nil once the addons that Self depends on are ready in the cluster.
func (n Neighbours) Await(ctx context.Context, dependencies []meta.Reference) error {
	for _, dependency := range dependencies {
		var other addonsv1.NestedAddon
		err := n.Host.Get(ctx, client.ObjectKey{Namespace: n.Self.Object.GetNamespace(), Name: dependency.Name}, &other)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		state, _ := other.StateIn(clusters.NameInAddon(&other, n.Cluster))
		switch selected, _, policyErr := Selects(ctx, n.Host, &other, n.Cluster); {
		case policyErr != nil:
			return policyErr
		case err != nil || !selected:
			return report.Waiting("WaitingForDependency",
				"waiting for an addon %q for this cluster; create it, or remove it from spec.dependsOn", dependency.Name)
		case state.State != addonsv1.ReadyState || other.Status.ObservedGeneration != other.Generation:
			return report.Waiting("WaitingForDependency", "waiting for the addon %q to be ready", dependency.Name)
		}
	}
	return nil
}
