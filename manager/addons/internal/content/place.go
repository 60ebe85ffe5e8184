package content

import (
	"slices"

	"github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/addons/internal/inventory"
)

// DefinedKinds returns, for each kind that a CRD among the objects defines, whether it is namespaced.
func DefinedKinds(objects []Object) map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for _, object := range objects {
		if utils.IsCRD(object.Unstructured) {
			group, _, _ := unstructured.NestedString(object.Object.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(object.Object.Object, "spec", "names", "kind")
			scope, _, _ := unstructured.NestedString(object.Object.Object, "spec", "scope")
			kinds[schema.GroupKind{Group: group, Kind: kind}] = scope == "Namespaced"
		}
	}
	return kinds
}

// Place returns copies of the objects, each with the namespace that it will have in this cluster.
func Place(cluster client.Client, objects []Object, defaultNamespace string) ([]Object, error) {
	defined := DefinedKinds(objects)
	placed := slices.Clone(objects)
	for i := range placed {
		object := &placed[i]
		object.Unstructured = object.DeepCopy()
		namespaced, isDefined := defined[object.GroupVersionKind().GroupKind()]
		if !isDefined {
			var err error
			namespaced, err = cluster.IsObjectNamespaced(object.Unstructured)
			if meta.IsNoMatchError(err) {
				return nil, report.Waiting("UnknownKind", "%s: the cluster has no kind %s in %s; "+
					"add its CRD, or name the addon that has it in spec.dependsOn",
					object.Position, object.GetKind(), object.GetAPIVersion())
			}
			if err != nil {
				return nil, err
			}
		}
		switch {
		case !namespaced:
			object.SetNamespace("")
		case object.GetNamespace() == "":
			object.SetNamespace(defaultNamespace)
		}
	}
	return placed, nil
}

// RefuseRepeats fails if two of the placed objects are the same.
func RefuseRepeats(objects []Object) error {
	seen := map[inventory.Ref]Object{}
	for _, object := range objects {
		if first, repeated := seen[inventory.RefOf(object)]; repeated {
			return invalidSource("%s: %s is also at %s; remove one", object.Position, inventory.RefOf(object), first.Position)
		}
		seen[inventory.RefOf(object)] = object
	}
	return nil
}
