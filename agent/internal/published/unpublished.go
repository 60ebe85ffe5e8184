package published

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"nestling.example/nestling/tenant"
)

// keepWithdrawn gives each field that is no longer published the value that was last written to the host. It refuses any other
// value for a field that is not published.
func (p *publishing) keepWithdrawn(path string, rules *tenant.Field, wanted, written any) {
	if rules.Open || rules.Fixed != nil {
		return
	}
	switch typed := wanted.(type) {
	case map[string]any:
		before, _ := written.(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			if child := rules.Children[name]; child != nil {
				p.keepWithdrawn(path+"."+name, child, typed[name], before[name])
			} else if !p.wasWritten(typed[name], before[name]) {
				p.refuse(path+"."+name, notPublished)
			}
		}
		for name, value := range before {
			if rules.Children[name] == nil {
				typed[name] = value
			}
		}
	case []any:
		items := itemsOf(rules)
		before, removed := matchItems(rules, typed, written)
		hasWithdrawn := func(item any) bool { return !reflect.DeepEqual(publishedPart(items, item), item) }
		// Without keys, an item that has changed looks like a new one in place of an old one.
		if i := slices.Index(before, nil); i >= 0 && len(rules.Keys) == 0 && slices.ContainsFunc(removed, hasWithdrawn) {
			p.refuse(fmt.Sprintf("%s[%d]", path, i), "the item that it replaces has a field that is no longer published, "+
				"whose value would be lost; undo the change, or remove that item first")
		}
		for i, item := range typed {
			p.keepWithdrawn(fmt.Sprintf("%s[%d]", path, i), items, item, before[i])
		}
	}
}

// wasWritten reports whether a value on the host is what became of the tenant's while its field was published.
func (p *publishing) wasWritten(given, written any) bool {
	switch typed := given.(type) {
	case map[string]any:
		fields, ok := written.(map[string]any)
		for name, value := range typed {
			ok = ok && p.wasWritten(value, fields[name])
		}
		return ok
	case []any:
		items, ok := written.([]any)
		return ok && slices.EqualFunc(typed, items, p.wasWritten)
	case string:
		text, ok := written.(string)
		isSecret := text == p.secretName(tenant.SecretToHost, typed) || text == p.secretName(tenant.SecretToTenant, typed)
		return ok && (text == typed || isSecret || text == p.settings.ID.HostNamespace(typed))
	}
	return reflect.DeepEqual(given, written)
}

// keepHostValues leaves a copy what the tenant has not set, as kubectl apply does, and what it cannot set.
func keepHostValues(rules *tenant.Field, wanted, host, written any) {
	if rules.Fixed != nil || host == nil {
		return
	}
	switch typed := wanted.(type) {
	case map[string]any:
		before, _ := written.(map[string]any)
		onHost, _ := host.(map[string]any)
		maps.DeleteFunc(typed, func(name string, _ any) bool { return rules.Child(name) == nil })
		for name, value := range onHost {
			child := rules.Child(name)
			if child == nil || child.IsFree() && typed[name] == nil && before[name] == nil {
				typed[name] = value
			} else {
				keepHostValues(child, typed[name], value, before[name])
			}
		}
	case []any:
		if rules.Open {
			return
		}
		onHost, _ := matchItems(rules, typed, host)
		before, _ := matchItems(rules, typed, written)
		for i, item := range typed {
			keepHostValues(itemsOf(rules), item, onHost[i], before[i])
		}
	}
}

func itemsOf(list *tenant.Field) *tenant.Field {
	return cmp.Or(list.Child(tenant.Items), &tenant.Field{})
}

// matchItems returns for each item the same one in another state of its list, or nil. It also returns those that are left of the other.
func matchItems(list *tenant.Field, items []any, other any) (matches, left []any) {
	identity := func(item any) any {
		if len(list.Keys) == 0 {
			return publishedPart(itemsOf(list), item)
		}
		var keys []any
		fields, _ := item.(map[string]any)
		for _, key := range list.Keys {
			keys = append(keys, fields[key])
		}
		return keys
	}
	others, _ := other.([]any)
	matches, left = make([]any, len(items)), slices.Clone(others)
	for i, item := range items {
		own := identity(item)
		if j := slices.IndexFunc(left, func(candidate any) bool { return reflect.DeepEqual(identity(candidate), own) }); j >= 0 {
			matches[i] = left[j]
			left = slices.Delete(left, j, j+1)
		}
	}
	return matches, left
}

func publishedPart(rules *tenant.Field, value any) any {
	if rules.Open || rules.Fixed != nil {
		return value
	}
	switch typed := value.(type) {
	case map[string]any:
		part := map[string]any{}
		for name, child := range rules.Children {
			if field, set := typed[name]; set {
				part[name] = publishedPart(child, field)
			}
		}
		return part
	case []any:
		part := make([]any, len(typed))
		for i, item := range typed {
			part[i] = publishedPart(itemsOf(rules), item)
		}
		return part
	}
	return value
}
