package inventory

import (
	"context"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAClaimTakesAllOfItsObjectsOrNone(t *testing.T) {
	a, b, c := Ref{Kind: "Secret", Name: "a"}, Ref{Kind: "Secret", Name: "b"}, Ref{Kind: "Secret", Name: "c"}
	for name, test := range map[string]struct {
		other               Record
		holds, denied       []Ref
		conflict, contested bool
	}{
		"nobody else wants them":  {holds: []Ref{a, b, c}},
		"another holds one":       {other: Record{Objects: []Ref{b}}, holds: []Ref{c}, denied: []Ref{b}, conflict: true},
		"another was denied one":  {other: Record{Denied: []Ref{a}}, holds: []Ref{a, b, c}, contested: true},
		"another has a namesake":  {other: Record{Objects: []Ref{{Kind: "ConfigMap", Name: "a"}}}, holds: []Ref{a, b, c}},
		"another wants a dropped": {other: Record{Denied: []Ref{c}}, holds: []Ref{a, b, c}},
	} {
		own := Record{Objects: []Ref{c}}
		conflict, contested := own.Claim([]Ref{b, a}, map[string]Record{"other": test.other})
		if !slices.Equal(own.Objects, test.holds) || !slices.Equal(own.Denied, test.denied) {
			t.Errorf("%s: it holds %v, and is denied %v", name, own.Objects, own.Denied)
		}
		if (conflict != nil) != test.conflict || (contested != nil) != test.contested {
			t.Errorf("%s: the conflict is %v, and contested is %v", name, conflict, contested)
		}
	}
}

// storedInventory is a cluster that has the inventory of the addon "shop". A write to it panics.
type storedInventory struct {
	client.Client
	text string
}

func (s storedInventory) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*corev1.ConfigMapList).Items = []corev1.ConfigMap{{
		ObjectMeta: metav1.ObjectMeta{Name: "nestling-addon-shop", ResourceVersion: "1"},
		Data:       map[string]string{"inventory.json": s.text},
	}}
	return nil
}

func TestAStoredInventoryOpensAndIsNotWrittenAgain(t *testing.T) {
	const objects = `"objects":[{"kind":"Namespace","name":"shop"},{"group":"apps","kind":"Deployment","namespace":"shop","name":"web"}]`
	want := []Ref{{Kind: "Namespace", Name: "shop"}, {Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}}
	for _, text := range []string{
		`{"version":1,"revision":"r",` + objects + `}`,
		`{"version":1,"revision":"r","source":"s",` + objects + `,"denied":[{"kind":"Node","name":"n"}],"startedJobs":["j"]}`,
	} {
		held := New(storedInventory{text: text}, Owner{ID: "shop"})
		if _, err := held.Load(t.Context()); err != nil || held.Revision != "r" || !slices.Equal(held.Objects, want) {
			t.Fatalf("%s: got %+v, %v", text, held.Record, err)
		}
		if err := held.Save(t.Context()); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestOnlyABaselineGoesOnWithAnInventoryThatItCannotRead(t *testing.T) {
	const objects = `"objects":[{"kind":"Namespace","name":"shop"}]`
	for _, text := range []string{"", `{"version":2,` + objects + `}`, `{"version":1,` + objects + `,"denied":3}`} {
		for _, isEnforced := range []bool{false, true} {
			held := New(storedInventory{text: text}, Owner{ID: "shop", IsEnforced: isEnforced})
			if _, err := held.Load(t.Context()); (err == nil) != isEnforced || len(held.Objects) > 0 {
				t.Errorf("%q, enforced %t: got %v, %v", text, isEnforced, held.Objects, err)
			}
		}
	}
}
