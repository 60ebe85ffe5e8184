package shares

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"nestling.example/nestling/tenant"
)

// Narrow returns the kinds of a paused tenant. It keeps those that are still offered, with the fields that are still
// published, and gains nothing. The result always passes the host's checks of the current offer.
func Narrow(saved, current []tenant.Resource) (narrowed []tenant.Resource) {
	for _, now := range current {
		i := slices.IndexFunc(saved, func(was tenant.Resource) bool { return was.Name() == now.Name() && was.Version == now.Version })
		if i >= 0 {
			now.Spec = cmp.Or(narrowField(saved[i].Spec, now.Spec), &tenant.Field{})
			narrowed = append(narrowed, now)
		}
	}
	return narrowed
}

// narrowField takes and returns nil for a field that is not published.
func narrowField(was, now *tenant.Field) *tenant.Field {
	switch {
	case now == nil:
		return nil
	case now.Fixed != nil || now.Holds == tenant.OwnNamespace:
		return now
	case was == nil && !now.HasFixed():
		return nil
	case was == nil:
		was = &tenant.Field{}
	case now.IsFree():
		return was
	case now.Holds != "":
		return now
	}
	both := &tenant.Field{Open: was.Open && now.Open, Keys: now.Keys, Children: map[string]*tenant.Field{}}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(was.Children)), slices.Collect(maps.Keys(now.Children))) {
		if child := narrowField(was.Child(name), now.Child(name)); child != nil {
			both.Children[name] = child
		}
	}
	if len(both.Children) == 0 && !both.Open {
		return nil
	}
	if item := both.Children[tenant.Items]; item != nil && !publishesAll(item, both.Keys) {
		both.Keys = nil
	}
	return both
}

// ResourceIDs returns the value of ResourcesLimit for a tenant that has these kinds. The host's admission policy knows only
// the current offers, so a kind that Narrow has cut down goes by the ID of its whole offer.
func (o Offer) ResourceIDs(kinds []tenant.Resource) string {
	var ids []string
	for _, offered := range o.Resources {
		if slices.ContainsFunc(kinds, func(has tenant.Resource) bool { return has.Name() == offered.Name() }) {
			ids = append(ids, offered.ID())
		}
	}
	return strings.Join(ids, " ")
}

func publishesAll(parent *tenant.Field, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return parent.Child(name) == nil })
}
