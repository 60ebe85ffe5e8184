package addons

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const (
	// inventoryLabel holds the addon's name on its inventory, and ownerAnnotation on each of its objects.
	inventoryLabel   = tenant.Domain + "/inventory"
	ownerAnnotation  = helm.OwnerAnnotation
	inventoryKey     = "inventory.json"
	inventoryVersion = 1
)

// inventory is what an addon holds in one cluster. It is a ConfigMap there, so that it stays true to the
// cluster's data through a restore or a move. Objects enter it before they are applied.
type inventory struct {
	Version int `json:"version"`
	// Revision is the content that was last applied in full.
	Revision string `json:"revision,omitempty"`
	// Source is that content before its variables were replaced, if it has any.
	Source  string `json:"source,omitempty"`
	Objects []ref  `json:"objects,omitempty"`
	// Denied are the objects that the addon wants and another holds. That other addon reads it here.
	Denied []ref `json:"denied,omitempty"`
	// StartedJobs has a hash of each Job that deletes itself and must not be created again.
	StartedJobs []string `json:"startedJobs,omitempty"`

	record *corev1.ConfigMap
}

// ref names an object in a cluster, whatever its API version.
type ref helm.Object

func (r ref) String() string {
	return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

func refOf(object client.Object) ref {
	kind := object.GetObjectKind().GroupVersionKind()
	return ref{kind.Group, kind.Kind, object.GetNamespace(), object.GetName()}
}

func refsOf(objects []object) []ref {
	refs := make([]ref, len(objects))
	for i, object := range objects {
		refs[i] = refOf(object)
	}
	return refs
}

// A Helm release is claimed, and later removed, like an object.
func releaseRef(release helm.Release) ref {
	return ref{"helm.sh", "Release", release.Namespace, release.Name}
}

func (r ref) release() (helm.Release, bool) {
	release := helm.Release{Namespace: r.Namespace, Name: r.Name}
	return release, r == releaseRef(release)
}

func union(lists ...[]ref) []ref {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b ref) int {
		return cmp.Or(
			cmp.Compare(a.Group, b.Group),
			cmp.Compare(a.Kind, b.Kind),
			cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Name, b.Name),
		)
	})
	return slices.Compact(all)
}

// inventories reads this addon's inventory, and those of the others by name.
func (t *target) inventories(ctx context.Context) (others map[string]inventory, err error) {
	var records corev1.ConfigMapList
	if err := t.List(ctx, &records, client.InNamespace(metav1.NamespaceSystem), client.HasLabels{inventoryLabel}); err != nil {
		return nil, fmt.Errorf("read the inventory: %w", err)
	}
	t.inventory = inventory{Version: inventoryVersion, record: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: metav1.NamespaceSystem, Name: t.inventoryName(), Labels: map[string]string{inventoryLabel: t.id()},
	}}}
	others = map[string]inventory{}
	for i, record := range records.Items {
		found := inventory{record: &records.Items[i]}
		err := json.Unmarshal([]byte(record.Data[inventoryKey]), &found)
		switch {
		case record.Name != t.inventory.record.Name:
			others[record.Labels[inventoryLabel]] = found
		case t.addon.Spec.Baseline != nil && (err != nil || found.Version != inventoryVersion):
			t.inventory.record = found.record
		case err != nil || found.Version != inventoryVersion:
			return nil, report.Waiting("InvalidInventory",
				"the ConfigMap kube-system/%s is damaged or from a newer Nestling; delete it to start a new inventory", record.Name)
		default:
			t.inventory = found
		}
	}
	t.state.Objects = int32(len(t.inventory.Objects))
	return others, nil
}

// claim enters objects into the inventory, unless another addon holds one of them. Only a claim of all that
// the addon has withdraws what was denied before.
func (t *target) claim(ctx context.Context, wanted []ref, isAll bool) error {
	t.Turn.Lock()
	defer t.Turn.Unlock()
	others, err := t.inventories(ctx)
	if err != nil {
		return err
	}
	isWanted := sets.New(wanted...)
	var conflict error
	if isAll {
		t.inventory.Denied = nil
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		// The other addon then finds the conflict, and stops.
		if t.overrules(ctx, name) {
			continue
		}
		if isWanted.HasAny(others[name].Objects...) && t.isAbandoned(ctx, name) {
			// With a record of its departure, the inventory is needed to remove that addon's other objects.
			hasDeparted, err := t.hasDeparted(ctx, name)
			if err == nil && !hasDeparted {
				err = client.IgnoreNotFound(t.Delete(ctx, others[name].record))
			}
			if err != nil {
				return err
			}
			continue
		}
		for _, held := range others[name].Objects {
			if isWanted.Has(held) {
				t.inventory.Denied = union(t.inventory.Denied, []ref{held})
				taken := report.Waiting("Conflict", "%s belongs to the addon %q; remove it from one of the two", held, name)
				conflict = cmp.Or(conflict, taken)
			}
		}
		for _, denied := range others[name].Denied {
			if isWanted.Has(denied) {
				t.contested = report.Waiting("Conflict",
					"the addon %q wants %s too, which this one holds; remove it from one of the two", name, denied)
			}
		}
	}
	if conflict == nil {
		t.inventory.Objects = union(t.inventory.Objects, wanted)
	}
	t.contested = cmp.Or(conflict, t.contested)
	return cmp.Or(t.saveInventory(ctx), conflict)
}

func (t *target) saveInventory(ctx context.Context) error {
	encoded, err := json.Marshal(t.inventory)
	record := t.inventory.record
	if err != nil || record.Data[inventoryKey] == string(encoded) {
		return err
	}
	record.Data = map[string]string{inventoryKey: string(encoded)}
	if record.ResourceVersion == "" {
		err = t.Create(ctx, record)
	} else {
		err = t.Update(ctx, record)
	}
	if err != nil {
		return fmt.Errorf("save the inventory: %w", err)
	}
	t.state.Objects = int32(len(t.inventory.Objects))
	return nil
}
