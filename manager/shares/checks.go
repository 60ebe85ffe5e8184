package shares

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"nestling.example/nestling/tenant"
)

// check is a CEL expression that holds for an allowed object.
type check struct{ expression, message string }

// place is a field as the admission policy sees it.
type place struct {
	path   string
	schema *props
	// value is the expression for the field, and old for its value before the request, which may be an empty optional.
	value, old string
	// lists is how many lists it is inside.
	lists int
}

// checks repeat what the agent refuses when it copies an object of this kind.
func (r Resource) checks() []check {
	anything := &tenant.Field{Open: true}
	top := map[string]*tenant.Field{"apiVersion": anything, "kind": anything, "metadata": anything, "spec": r.Spec}
	return checksOf(&tenant.Field{Children: top}, place{schema: r.schema, value: "object", old: "variables.old"})
}

func checksOf(rules *tenant.Field, at place) (checks []check) {
	refuse := func(why, format string, args ...any) []check {
		return []check{{fmt.Sprintf(format, args...), cmp.Or(strings.TrimPrefix(at.path, "."), "the object") + " " + why}}
	}
	switch {
	case rules.Fixed != nil:
		return refuse("must have the value that the NestedShare fixes", "%s == %s", at.value, literalOf(decode(rules.Fixed)))
	case rules.Holds == tenant.Hostname:
		return refuse("must be a name that the NestedPolicy's limits.hostnames allow",
			"%s.matches(%q) && %[1]s.matches(variables.hostnames)", at.value, tenant.HostnameShape)
	case rules.Holds == tenant.OwnNamespace:
		return refuse("must be the object's own namespace", "%s == request.namespace", at.value)
	case rules.Holds != "":
		return refuse("must name one of the tenant's own Secrets", "%s.matches(%q)", at.value,
			"^"+regexp.QuoteMeta(tenant.ResourceSecretPrefix)+"[.a-z0-9]+$")
	case rules.Children[tenant.Items] != nil:
		item := fmt.Sprint("item", at.lists)
		inside := place{at.path + tenant.Items, childSchema(at.schema, tenant.Items), item, oldItem(rules, at, item), at.lists + 1}
		return wrapped(checksOf(rules.Children[tenant.Items], inside), at.value+".all("+item+", ", ")")
	case !rules.Open:
		checks = refuse("has a field that is not published", "%s", closed(rules, at))
	}
	for _, name := range slices.Sorted(maps.Keys(rules.Children)) {
		child, has := rules.Children[name], fmt.Sprintf("%q in %s", name, at.value)
		guard := "!(" + has + ") || ("
		if child.HasFixed() {
			guard = has + " && ("
		}
		checks = append(checks, wrapped(checksOf(child, at.child(name)), guard, ")")...)
	}
	return checks
}

func (p place) child(name string) place {
	value, old := fmt.Sprintf("%s[%q]", p.value, name), fmt.Sprintf("%s[?%q]", p.old, name)
	return place{p.path + "." + name, cmp.Or(childSchema(p.schema, name), &props{}), value, old, p.lists}
}

// oldItem finds a list's item by its keys. In a list without keys, an item that has changed is a new one.
func oldItem(list *tenant.Field, at place, item string) string {
	was := "old_" + item
	var same []string
	for _, key := range list.Keys {
		same = append(same, fmt.Sprintf("%s[?%q] == %s[?%[2]q]", was, key, item))
	}
	return fmt.Sprintf("%s.orValue([]).filter(%s, %s)[?0]", at.old, was, cmp.Or(strings.Join(same, " && "), was+" == "+item))
}

func wrapped(checks []check, before, after string) []check {
	for i := range checks {
		checks[i].expression = before + checks[i].expression + after
	}
	return checks
}

// closed returns an expression that allows only an object's published fields, unchanged fields and the host's defaults.
func closed(rules *tenant.Field, at place) string {
	key := fmt.Sprint("key", strings.Count(at.path, "."))
	names, _ := json.Marshal(append([]string{}, slices.Sorted(maps.Keys(rules.Children))...)) // They are strings.
	allowed := []string{key + " in " + string(names)}
	for _, name := range slices.Sorted(maps.Keys(at.schema.Properties)) {
		if schema := at.schema.Properties[name]; schema.Default != nil && rules.Children[name] == nil {
			allowed = append(allowed, fmt.Sprintf("%s == %q && %s[%[2]q] == %[4]s", key, name, at.value, defaultOf(&schema)))
		}
	}
	allowed = append(allowed, fmt.Sprintf("%s[?%s] == optional.of(%s[%[2]s])", at.old, key, at.value))
	expression := fmt.Sprintf("%s.all(%s, %s)", at.value, key, strings.Join(allowed, " || "))
	if at.schema.Default != nil {
		// The host fills this in for an object that is left out, with fields that may not be published.
		return fmt.Sprintf("(%s == %s || %s)", at.value, defaultOf(at.schema), expression)
	}
	return expression
}

// defaultOf returns the literal for a field's default, filled with the defaults of the fields inside it.
func defaultOf(schema *props) string {
	return literalOf(withDefaults(decode(schema.Default.Raw), schema))
}

// literalOf wraps each value in dyn, since the values of a list or a map must have one type.
func literalOf(value any) string {
	var parts []string
	switch typed := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(typed)) {
			parts = append(parts, strconv.Quote(name)+": "+literalOf(typed[name]))
		}
		return "dyn({" + strings.Join(parts, ", ") + "})"
	case []any:
		for _, item := range typed {
			parts = append(parts, literalOf(item))
		}
		return "dyn([" + strings.Join(parts, ", ") + "])"
	case string:
		return "dyn(" + strconv.Quote(typed) + ")"
	}
	content, _ := json.Marshal(value) // It is a number, a boolean or null.
	return "dyn(" + string(content) + ")"
}
