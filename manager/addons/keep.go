package addons

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"nestling.example/nestling/internal/helm"
)

// pruning is what decides the fate of the objects that an addon no longer has in a cluster.
type pruning struct {
	// needed are those that this addon or another one wants.
	needed sets.Set[ref]
	// unasked says why data must stay. It is empty if someone has deleted the addon, or taken objects out of it.
	unasked string
	// withNamespace is set if the addon's own namespace is being deleted.
	withNamespace bool
	// claimOwners are those whose deletion would take a claim along. They are looked for only if unasked is set.
	claimOwners sets.Set[ref]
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

// change is what has led an addon to drop objects.
type change struct {
	selected, deleted bool
	// withNamespace is set if the addon's own namespace is being deleted.
	withNamespace bool
	// applied and present are the revisions of the sources before variables are replaced: the one that the cluster has, and
	// the one that it is to get. Without variables, both are empty.
	applied, present                       string
	renamesRelease, noPruning, lacksValues bool
}

// whyUnasked returns nothing if someone has asked for the objects to go.
func (c change) whyUnasked() string {
	switch {
	case !c.selected:
		return deselected
	case c.deleted && c.withNamespace:
		return namespaceGone
	case c.deleted:
		return ""
	case c.noPruning:
		return unpruned
	case c.renamesRelease:
		return renamed
	case c.lacksValues:
		return emptied
	case c.present != "" && (c.applied == "" || c.applied == c.present):
		return relabelled
	}
	return ""
}

// whyKeep returns nothing for an object that may be deleted. For a Namespace or a CRD, content names something that is in it.
func (p pruning) whyKeep(item ref, live metav1.Object, content string) string {
	// Only a chart makes up a password. Any other Secret is still in its source, and must not stay where it is no longer meant to be.
	mayBeGenerated := item.Group == "" && item.Kind == "Secret" && helm.IsFromChart(live)
	switch {
	case p.needed.Has(item):
		return "another addon wants it"
	case content != "":
		return "it holds " + content
	case p.unasked != "" && (helm.Object(item).IsData() || hasOperator(item, live) || p.claimOwners.Has(item)):
		return "it may hold data, and " + p.unasked
	case p.unasked != "" && mayBeGenerated && p.dataNamespaces.Has(item.Namespace):
		return "it may have the only password or key of the data in its namespace, and " + p.unasked
	}
	return ""
}

func isCustom(item ref) bool { return !scheme.Scheme.IsGroupRegistered(item.Group) }

// hasOperator reports whether a custom resource has a finalizer. That stands for something outside it, such as a database on the host.
func hasOperator(item ref, live metav1.Object) bool {
	return isCustom(item) && len(live.GetFinalizers()) > 0
}
