package addons

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

const (
	// departureLabel marks the ConfigMaps on the host that record a departure.
	departureLabel = tenant.Domain + "/departed-addon"
	departureKey   = "departure.json"
)

// departure is how an addon has left a cluster that has backups. If a restore brings the addon's objects back, it is the sign that
// they are to go. Its JSON is a stored format.
type departure struct {
	// Addon is the name under which it held its objects.
	Addon string `json:"addon"`
	// Deleted are the objects that went with it.
	Deleted []ref `json:"deleted,omitempty"`
	// KeepsDropped is set if it did not prune, so that what it had dropped before is still there.
	KeepsDropped bool `json:"keepsDropped,omitempty"`
}

// kept returns those of a restored inventory's objects that stay, whatever their kind.
func (d *departure) kept(restored []ref) []ref {
	if !d.KeepsDropped {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(restored), sets.New(d.Deleted...).Has)
}

// planFor lets an object that may hold data go only if it went when the addon left. Without a departure the plan stays as it is.
func (d *departure) planFor(item ref, plan pruning) pruning {
	switch {
	case d == nil:
	case slices.Contains(d.Deleted, item):
		plan.unasked = ""
	default:
		plan.unasked = "it did not go when its addon left"
	}
	return plan
}

func (t *target) departureRecord(id string) (owned.Set, *corev1.ConfigMap) {
	set := t.host.For(t.cluster, clusters.Tenant(t.cluster))
	return set, &corev1.ConfigMap{ObjectMeta: set.Meta(t.cluster.Name + "-departed-" + tenant.Hash(id))}
}

// hasDeparted reports whether there is a record of how an addon has left this cluster.
func (t *target) hasDeparted(ctx context.Context, id string) (bool, error) {
	set, record := t.departureRecord(id)
	return set.Host.Find(ctx, record)
}

// forgetDeparture is for an addon that is installed again. The record must not be taken for a sign about its new objects.
func (t *target) forgetDeparture(ctx context.Context) error {
	set, record := t.departureRecord(t.id())
	return set.Remove(ctx, record)
}

// recordDeparture comes after the pruning, and before the inventory is deleted.
func (t *target) recordDeparture(ctx context.Context) error {
	set, record := t.departureRecord(t.id())
	if leavesObjects(t.addon) {
		return set.Uncached().Remove(ctx, record)
	}
	found, err := t.hasDeparted(ctx, t.id())
	plane, _ := clusters.ControlPlane(ctx, t.host, t.cluster)
	hasBackups := plane.Spec.Backup != nil || len(plane.Status.Backups) > 0
	isRepeated := found && t.inventory.record.ResourceVersion == ""
	if err != nil || isRepeated || !found && !hasBackups {
		return err
	}
	left := departure{Addon: t.id(), KeepsDropped: t.addon.Spec.Prune == addonsv1.PruneDisabled}
	for _, item := range t.inventory.Objects {
		live, err := t.find(ctx, item)
		if err != nil {
			return err
		}
		if live == nil || live.DeletionTimestamp != nil {
			left.Deleted = append(left.Deleted, item)
		}
	}
	content, _ := json.Marshal(left) // It is made of strings.
	record.Labels, record.Data = map[string]string{departureLabel: "true"}, map[string]string{departureKey: string(content)}
	return set.Apply(ctx, record)
}
