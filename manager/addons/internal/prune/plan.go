package prune

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/manager/addons/internal/inventory"
	"nestling.example/nestling/manager/addons/internal/neighbours"
)

// plan decides which of the objects that an addon has dropped must stay.
type plan struct {
	// needed are those that this addon or another one wants.
	needed sets.Set[inventory.Ref]
	// unasked says why data must stay. It is empty if someone has deleted the addon, or taken objects out of it.
	unasked string
	// claimOwners are those whose deletion would take a claim along. They are looked for only if unasked is set.
	claimOwners sets.Set[inventory.Ref]
	// dataNamespaces have a claim, or a custom resource of the addon's with a finalizer. They too are looked for only then.
	dataNamespaces sets.Set[string]
	// awaited names an addon whose chart is being installed. What is kept for that alone is looked at again afterwards.
	awaited string
}

const (
	deselected    = "the cluster has only stopped being selected"
	relabelled    = "only the cluster's labels have changed"
	renamed       = "the release's name or namespace has changed"
	unpruned      = "spec.prune is Disabled"
	namespaceGone = "the addon has only gone with its namespace"
	emptied       = "a file of spec.helm.valuesFrom is empty"
)

// Change is what has led an addon to drop objects. The zero value is a cluster that is no longer selected.
type Change struct {
	Selected, Deleted bool
	// WithNamespace is set if the addon's own namespace is being deleted.
	WithNamespace bool
	// Source is the revision of the sources before variables are replaced. It is empty if variables are off.
	Source string
	// Release is the addon's, if it has a chart.
	Release *helm.Release

	NoPruning, LacksValues bool
}

// whyUnasked returns nothing if someone has asked for the objects to go. applied is what the cluster has.
func (c Change) whyUnasked(applied inventory.Record) string {
	switch {
	case !c.Selected:
		return deselected
	case c.Deleted && c.WithNamespace:
		return namespaceGone
	case c.Deleted:
		return ""
	case c.NoPruning:
		return unpruned
	case slices.ContainsFunc(applied.Objects, c.isEarlierRelease):
		return renamed
	case c.LacksValues:
		return emptied
	case c.Source != "" && (applied.Source == "" || applied.Source == c.Source):
		return relabelled
	}
	return ""
}

// isEarlierRelease reports whether an item is a release that the addon's chart had under another name or namespace.
func (c Change) isEarlierRelease(item inventory.Ref) bool {
	release, isRelease := item.Release()
	return isRelease && c.Release != nil && release != *c.Release
}

// newPlan keeps the needed objects and their namespaces. It keeps data too if nobody has asked for it to go, or while another
// addon's new chart may turn out to want it. It waits for such charts only if all of them are being installed.
func newPlan(unasked string, needed []inventory.Ref, charts []neighbours.NewChart) plan {
	p := plan{unasked: unasked, needed: sets.New(needed...)}
	for _, item := range needed {
		p.needed.Insert(inventory.Ref{Kind: "Namespace", Name: item.Namespace})
	}
	if unasked != "" || len(charts) == 0 {
		return p
	}
	heldUp := slices.IndexFunc(charts, func(other neighbours.NewChart) bool { return !other.IsUnderWay })
	addon := charts[max(heldUp, 0)].Addon
	p.unasked = fmt.Sprintf("the chart of the addon %q, which is yet to be installed, may want it", addon)
	if heldUp < 0 {
		p.awaited = addon
	}
	return p
}

// whyKeep returns nothing for an object that may be deleted. For a Namespace or a CRD, content names something that is in it.
func (p plan) whyKeep(item inventory.Ref, live metav1.Object, content string) string {
	// Only a chart generates passwords. Any other Secret is still in its source, and must not stay in a cluster that loses the addon.
	mayBeGenerated := item.Group == "" && item.Kind == "Secret" && helm.IsFromChart(live)
	switch {
	case p.needed.Has(item):
		return "another addon wants it"
	case content != "":
		return "it holds " + content
	case p.unasked != "" && (item.IsData() || hasOperator(item, live) || p.claimOwners.Has(item)):
		return "it may hold data, and " + p.unasked
	case p.unasked != "" && mayBeGenerated && p.dataNamespaces.Has(item.Namespace):
		return "it may have the only password or key of the data in its namespace, and " + p.unasked
	}
	return ""
}

func isCustom(item inventory.Ref) bool { return !scheme.Scheme.IsGroupRegistered(item.Group) }

// hasOperator reports whether a custom resource has a finalizer. That stands for something outside it, such as a database on the host.
func hasOperator(item inventory.Ref, live metav1.Object) bool {
	return isCustom(item) && len(live.GetFinalizers()) > 0
}
