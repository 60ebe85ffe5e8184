// Package inventory records which objects of a cluster belong to which addon. Each addon has a ConfigMap in the cluster, so that
// the record matches the cluster's data after a restore or a move, and each object has an annotation.
package inventory

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const (
	// idLabel holds the owner's ID on its ConfigMap.
	idLabel = tenant.Domain + "/inventory"
	dataKey = "inventory.json"
	version = 1
)

// Record is what an addon holds in one cluster. Its JSON is a stored format.
type Record struct {
	Version int `json:"version"`
	// Revision is the content that was last applied in full.
	Revision string `json:"revision,omitempty"`
	// Source is that content before its variables were replaced, if it has any.
	Source string `json:"source,omitempty"`
	// Objects are entered before they are applied.
	Objects []Ref `json:"objects,omitempty"`
	// Denied are the objects that the addon wants and another holds. That other addon reads it here.
	Denied []Ref `json:"denied,omitempty"`
	// StartedJobs has a hash of each Job that deletes itself and must not be created again.
	StartedJobs []string `json:"startedJobs,omitempty"`

	// configMap has no resource version until it is stored.
	configMap *corev1.ConfigMap
}

// IsStored reports whether the cluster has the record.
func (r Record) IsStored() bool { return r.configMap.ResourceVersion != "" }

// Delete removes the record from the cluster, and none of the objects.
func (r Record) Delete(ctx context.Context, cluster client.Writer) error {
	if !r.IsStored() {
		return nil
	}
	return client.IgnoreNotFound(cluster.Delete(ctx, r.configMap))
}

// Claim enters the wanted objects, unless another addon holds one of them. That is a conflict. contested says that
// another addon wants one of them and was denied. others are the records of the other addons, by their IDs.
func (r *Record) Claim(wanted []Ref, others map[string]Record) (conflict, contested error) {
	isWanted := sets.New(wanted...)
	for _, id := range slices.Sorted(maps.Keys(others)) {
		for _, held := range others[id].Objects {
			if !isWanted.Has(held) {
				continue
			}
			r.Denied = Union(r.Denied, []Ref{held})
			if conflict == nil {
				conflict = report.Waiting("Conflict", "%s belongs to the addon %q; remove it from one of the two", held, id)
			}
		}
		for _, denied := range others[id].Denied {
			if isWanted.Has(denied) {
				contested = report.Waiting("Conflict",
					"the addon %q wants %s too, which this one holds; remove it from one of the two", id, denied)
			}
		}
	}
	if conflict == nil {
		r.Objects = Union(r.Objects, wanted)
	}
	return conflict, contested
}

// Inventory reads and writes one owner's Record.
type Inventory struct {
	Record
	Owner   Owner
	cluster client.Client
	size    *int32
}

// New returns an inventory that is yet to be loaded.
func New(cluster client.Client, owner Owner) *Inventory {
	return &Inventory{Owner: owner, cluster: cluster}
}

// Size counts the objects that were last loaded or saved. It is nil before that.
func (i *Inventory) Size() *int32 { return i.size }

// Load reads the owner's record, and returns the other addons' by their IDs.
func (i *Inventory) Load(ctx context.Context) (others map[string]Record, _ error) {
	own, others, err := i.read(ctx)
	switch {
	case err != nil:
		return nil, err
	case own.Version != version && !i.Owner.IsEnforced:
		return nil, report.Waiting("InvalidInventory",
			"the ConfigMap kube-system/%s is damaged or from a newer Nestling; delete it to start a new inventory", own.configMap.Name)
	case own.Version != version:
		// A tenant must not be able to stop a baseline by damaging its inventory.
		own = Record{Version: version, configMap: own.configMap}
	}
	i.Record, i.size = own, new(int32(len(own.Objects)))
	return others, nil
}

// Others returns the other addons' records by their IDs.
func (i *Inventory) Others(ctx context.Context) (map[string]Record, error) {
	_, others, err := i.read(ctx)
	return others, err
}

// read gives a damaged record the version 0.
func (i *Inventory) read(ctx context.Context) (own Record, others map[string]Record, _ error) {
	var all corev1.ConfigMapList
	if err := i.cluster.List(ctx, &all, client.InNamespace(metav1.NamespaceSystem), client.HasLabels{idLabel}); err != nil {
		return own, nil, fmt.Errorf("read the inventory: %w", err)
	}
	own = Record{Version: version, configMap: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: metav1.NamespaceSystem, Name: configMapName(i.Owner.ID), Labels: map[string]string{idLabel: i.Owner.ID},
	}}}
	others = map[string]Record{}
	for _, configMap := range all.Items {
		found := Record{configMap: &configMap}
		if json.Unmarshal([]byte(configMap.Data[dataKey]), &found) != nil {
			found.Version = 0
		}
		if configMap.Name == own.configMap.Name {
			own = found
		} else {
			others[configMap.Labels[idLabel]] = found
		}
	}
	return own, others, nil
}

// Save writes the record if it has changed.
func (i *Inventory) Save(ctx context.Context) error {
	encoded, err := json.Marshal(i.Record)
	if err != nil || i.configMap.Data[dataKey] == string(encoded) {
		return err
	}
	i.configMap.Data = map[string]string{dataKey: string(encoded)}
	if i.IsStored() {
		err = i.cluster.Update(ctx, i.configMap)
	} else {
		err = i.cluster.Create(ctx, i.configMap)
	}
	if err != nil {
		return fmt.Errorf("save the inventory: %w", err)
	}
	i.size = new(int32(len(i.Objects)))
	return nil
}
