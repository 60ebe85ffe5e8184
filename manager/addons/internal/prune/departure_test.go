package prune

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"nestling.example/nestling/manager/addons/internal/inventory"
)

func TestWhatARestoreBringsBackOfAnAddonGoesAsItDidBefore(t *testing.T) {
	var (
		binding          = inventory.Ref{Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"}
		claim, namespace = inventory.Ref{Kind: "PersistentVolumeClaim"}, inventory.Ref{Kind: "Namespace"}
		crd              = inventory.Ref{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	)
	for name, test := range map[string]struct {
		item                             inventory.Ref
		went, keepsDropped, wanted, goes bool
		content                          string
	}{
		"a binding":                            {item: binding, went: true, goes: true},
		"one that it had pruned before":        {item: binding, goes: true},
		"one of an addon that did not prune":   {item: binding, went: true, keepsDropped: true, goes: true},
		"one that such an addon had dropped":   {item: binding, keepsDropped: true},
		"one that another addon wants now":     {item: binding, went: true, wanted: true},
		"a claim that went with it":            {item: claim, went: true, goes: true},
		"a claim that stayed":                  {item: claim},
		"a namespace that went with it":        {item: namespace, went: true, goes: true},
		"a namespace that stayed":              {item: namespace},
		"one that holds something of another":  {item: namespace, went: true, content: "Secret a/b"},
		"a CRD that has its objects once more": {item: crd, went: true, content: "Database a/b"},
	} {
		left := Departure{KeepsDropped: test.keepsDropped}
		if test.went {
			left.Deleted = []inventory.Ref{test.item}
		}
		decided := left.planFor(test.item, plan{unasked: deselected, needed: sets.New(left.kept([]inventory.Ref{test.item})...)})
		if test.wanted {
			decided.needed.Insert(test.item)
		}
		if why := decided.whyKeep(test.item, &metav1.ObjectMeta{}, test.content); (why == "") != test.goes {
			t.Errorf("%s: got %q", name, why)
		}
	}
}
