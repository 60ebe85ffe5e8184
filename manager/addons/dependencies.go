package addons

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
)

func (s *scope) findCycle(ctx context.Context) error {
	if len(s.addon.Spec.DependsOn) == 0 {
		return nil
	}
	var addons addonsv1.NestedAddonList
	if err := s.host.List(ctx, &addons, client.InNamespace(s.addon.Namespace)); err != nil {
		return err
	}
	needs := map[string][]string{}
	for _, addon := range addons.Items {
		for _, dependency := range addon.Spec.DependsOn {
			needs[addon.Name] = append(needs[addon.Name], dependency.Name)
		}
	}
	if cycle := cycleThrough(s.addon.Name, needs); cycle != nil {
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

func (t *target) awaitDependencies(ctx context.Context) error {
	for _, dependency := range t.addon.Spec.DependsOn {
		var other addonsv1.NestedAddon
		err := t.host.Get(ctx, client.ObjectKey{Namespace: t.addon.Namespace, Name: dependency.Name}, &other)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		state, _ := other.StateIn(clusters.NameInAddon(&other, t.cluster))
		switch selected, _, policyErr := t.selects(ctx, &other, t.cluster); {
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
