package apply

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// placeholders are what a manifest has where a controller will put a value. The second is a newline, as in a caBundle.
var placeholders = []string{"", "Cg=="}

// yieldToControllers drops from an object what another controller has taken over: the replicas that an autoscaler
// has set, and each placeholder that has been filled. Any other change is drift, and so is any made with kubectl.
func yieldToControllers(wanted, live *unstructured.Unstructured, manager string) {
	for _, entry := range live.GetManagedFields() {
		if entry.Manager != manager && !strings.HasPrefix(entry.Manager, "kubectl") {
			yield(wanted.Object, entry)
		}
	}
}

func yield(wanted map[string]any, owner metav1.ManagedFieldsEntry) {
	var owned fieldpath.Set
	if owner.FieldsV1 == nil || owned.FromJSON(owner.FieldsV1.GetRawReader()) != nil {
		return
	}
	owned.Leaves().Iterate(func(path fieldpath.Path) {
		name := path[len(path)-1].FieldName
		if name == nil {
			return
		}
		parents := []any{descend(wanted, path[:len(path)-1])}
		if len(path) == 2 && path[:1].Equals(fieldpath.MakePathOrDie("data")) {
			parents = append(parents, wanted["stringData"])
		}
		for _, parent := range parents {
			fields, _ := parent.(map[string]any)
			text, isText := fields[*name].(string)
			items, isList := fields[*name].([]any)
			isEmpty := fields[*name] == nil || isList && len(items) == 0 || isText && slices.Contains(placeholders, text)
			if owner.Subresource == "scale" || isEmpty {
				delete(fields, *name)
			}
		}
	})
}

// descend returns what an object has at a path, or nil.
func descend(node any, path fieldpath.Path) any {
	for _, step := range path {
		fields, _ := node.(map[string]any)
		items, _ := node.([]any)
		node = nil
		if step.FieldName != nil {
			node = fields[*step.FieldName]
		}
		for _, item := range items {
			if step.Key != nil && hasKey(item, *step.Key) {
				node = item
			}
		}
	}
	return node
}

func hasKey(item any, key value.FieldList) bool {
	fields, _ := item.(map[string]any)
	differs := func(part value.Field) bool {
		return !value.Equals(value.NewValueInterface(fields[part.Name]), part.Value)
	}
	return !slices.ContainsFunc(key, differs)
}
