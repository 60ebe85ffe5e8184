package prune

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/tenant"
)

const (
	// DepartureLabel marks the ConfigMaps on the host that record a Departure.
	DepartureLabel = tenant.Domain + "/departed-addon"
	departureKey   = "departure.json"
)

// Departure records how an addon has left a cluster that has backups. If a restore brings the addon's objects back, it says
// which of them to delete again. Its JSON is a stored format.
type Departure struct {
	// Addon is the name under which it held its objects.
	Addon string `json:"addon"`
	// Deleted are the objects that went with it.
	Deleted []inventory.Ref `json:"deleted,omitempty"`
	// KeepsDropped is set if it did not prune, so that what it had dropped before is still there.
	KeepsDropped bool `json:"keepsDropped,omitempty"`
}

// kept returns those of a restored inventory's objects that stay, whatever their kind.
func (d *Departure) kept(restored []inventory.Ref) []inventory.Ref {
	if !d.KeepsDropped {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(restored), sets.New(d.Deleted...).Has)
}

// planFor lets an object that may hold data go only if it went when the addon left. Without a departure the plan stays as it is.
func (d *Departure) planFor(item inventory.Ref, base plan) plan {
	switch {
	case d == nil:
	case slices.Contains(d.Deleted, item):
		base.unasked = ""
	default:
		base.unasked = "it did not go when its addon left"
	}
	return base
}

// ReadDeparture decodes a ConfigMap that has the DepartureLabel.
func ReadDeparture(record *corev1.ConfigMap) (left Departure, err error) {
	err = json.Unmarshal([]byte(record.Data[departureKey]), &left)
	return left, err
}

// Departures are the records of one cluster.
type Departures struct {
	Host    *owned.Host
	Cluster *clusterv1.Cluster
}

func (d Departures) set() owned.Set { return d.Host.For(d.Cluster, clusters.Tenant(d.Cluster)) }

func (d Departures) configMap(id string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: d.set().Meta(d.Cluster.Name + "-departed-" + tenant.Hash(id))}
}

// Has reports whether there is a record of how an addon has left.
func (d Departures) Has(ctx context.Context, id string) (bool, error) {
	return d.Host.Find(ctx, d.configMap(id))
}

// Forget is for an addon that is installed again, whose new objects the record does not describe.
func (d Departures) Forget(ctx context.Context, id string) error {
	return d.set().Remove(ctx, d.configMap(id))
}

// Withdraw is Forget for an addon that leaves all of its objects behind. It does not trust the cache, since it gets no second try.
func (d Departures) Withdraw(ctx context.Context, id string) error {
	return d.set().Uncached().Remove(ctx, d.configMap(id))
}

// Record notes which of an inventory's objects are gone. Call it after the pruning, and before the inventory is deleted.
func (d Departures) Record(ctx context.Context, inside client.Client, held *inventory.Inventory, keepsDropped bool) error {
	found, err := d.Has(ctx, held.Owner.ID)
	plane, _ := clusters.ControlPlane(ctx, d.Host, d.Cluster)
	hasBackups := plane.Spec.Backup != nil || len(plane.Status.Backups) > 0
	isRepeated := found && !held.IsStored()
	if err != nil || isRepeated || !found && !hasBackups {
		return err
	}
	left := Departure{Addon: held.Owner.ID, KeepsDropped: keepsDropped}
	for _, item := range held.Objects {
		live, err := inventory.Find(ctx, inside, item)
		if err != nil {
			return err
		}
		if live == nil || live.DeletionTimestamp != nil {
			left.Deleted = append(left.Deleted, item)
		}
	}
	encoded, _ := json.Marshal(left) // It is made of strings.
	record := d.configMap(held.Owner.ID)
	record.Labels, record.Data = map[string]string{DepartureLabel: "true"}, map[string]string{departureKey: string(encoded)}
	return d.set().Apply(ctx, record)
}
