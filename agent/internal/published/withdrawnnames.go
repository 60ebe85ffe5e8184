package published

import (
	"encoding/json"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// withoutWithdrawnNames returns the copy of a published object without the host names that the tenant gave it and may no
// longer have, or nil if it has none. The copy may hold data, so all else stays.
func withoutWithdrawnNames(settings translate.Tenant, resource tenant.Resource, source, host object) object {
	if host == nil {
		return nil
	}
	withdrawn := sets.New[string]()
	note := func(name string) bool {
		if settings.RequireHostname("", name) != nil {
			withdrawn.Insert(name)
		}
		return withdrawn.Has(name)
	}
	var written any
	_ = utiljson.Unmarshal([]byte(host.GetAnnotations()[writtenAnnotation]), &written) // Without it, the source alone tells.
	dropNames(resource.Spec, written, note)
	dropNames(resource.Spec, source.DeepCopy().Object["spec"], note)

	narrowed, hasAny := host.DeepCopy(), false
	dropNames(resource.Spec, narrowed.Object["spec"], func(name string) bool {
		hasAny = hasAny || withdrawn.Has(name)
		return withdrawn.Has(name)
	})
	if !hasAny {
		return nil
	}
	// The record then differs from the source, so a name that is allowed again comes back.
	if annotations := narrowed.GetAnnotations(); written != nil {
		content, _ := json.Marshal(written) // It has come from JSON.
		annotations[writtenAnnotation] = string(content)
		narrowed.SetAnnotations(annotations)
	}
	return narrowed
}

// dropNames returns a field's value without the host names for which drop holds, or nil if it is one. It changes maps in place.
func dropNames(rules *tenant.Field, value any, drop func(name string) bool) any {
	if rules == nil || rules.Fixed != nil {
		return value
	}
	switch typed := value.(type) {
	case string:
		if rules.Holds == tenant.Hostname && drop(typed) {
			return nil
		}
	case map[string]any:
		for name, field := range typed {
			typed[name] = dropNames(rules.Children[name], field, drop)
			if typed[name] == nil && field != nil {
				delete(typed, name)
			}
		}
	case []any:
		kept := []any{}
		for _, item := range typed {
			if left := dropNames(rules.Children[tenant.Items], item, drop); left != nil || item == nil {
				kept = append(kept, left)
			}
		}
		return kept
	}
	return value
}
