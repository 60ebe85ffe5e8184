package translate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Refusal names a field that may not reach the host.
type Refusal struct {
	Field, Advice string
}

func (r *Refusal) Error() string { return r.Field + " is not allowed: " + r.Advice }

// Refuse returns a Refusal.
func Refuse(field, advice string) error { return &Refusal{field, advice} }

type verdict int

const (
	unlisted verdict = iota
	allowed
	dropped
	refused
)

// rule is what the allowlist says of one struct field.
type rule struct {
	// name is empty for an inlined struct.
	name    string
	verdict verdict
	advice  string
}

var rules = sync.OnceValue(func() map[reflect.Type][]rule {
	compiled := map[reflect.Type][]rule{}
	all := maps.Clone(allowlist)
	maps.Copy(all, routeAllowlist)
	for structType, listed := range all {
		for field := range structType.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			compiled[structType] = append(compiled[structType], listed.ruleFor(name))
		}
	}
	return compiled
})

func (f fields) ruleFor(name string) rule {
	lists := func(names string) bool { return slices.Contains(strings.Fields(names), name) }
	if name == "" || lists(f.allow) {
		return rule{name: name, verdict: allowed}
	}
	if lists(f.drop) {
		return rule{name: name, verdict: dropped}
	}
	for names, advice := range f.refuse {
		if lists(names) {
			return rule{name, refused, advice}
		}
	}
	return rule{name, unlisted, notSupported}
}

func isScalar(structType reflect.Type) bool {
	return structType == of[resource.Quantity]() || structType == of[intstr.IntOrString]()
}

// ScreenSpec takes a pointer. It clears the dropped fields of a spec, and reports the first refused one that is set.
func ScreenSpec(spec any) error {
	if refusal := screen(reflect.ValueOf(spec)); refusal != nil {
		return refusal.under("spec")
	}
	return nil
}

func screen(value reflect.Value) *Refusal {
	switch value.Kind() {
	case reflect.Pointer:
		return screen(value.Elem())
	case reflect.Slice:
		for i := range value.Len() {
			if refusal := screen(value.Index(i)); refusal != nil {
				return refusal.under(fmt.Sprintf("[%d]", i))
			}
		}
	case reflect.Struct:
		return screenStruct(value)
	}
	return nil
}

func screenStruct(value reflect.Value) *Refusal {
	fieldRules, listed := rules()[value.Type()]
	if !listed && !isScalar(value.Type()) {
		return &Refusal{Advice: notSupported}
	}
	for i, rule := range fieldRules {
		field := value.Field(i)
		var refusal *Refusal
		switch {
		case field.IsZero() || field.Kind() == reflect.Slice && field.Len() == 0:
		case rule.verdict == allowed:
			refusal = screen(field)
		case rule.verdict == dropped:
			field.SetZero()
		default:
			refusal = &Refusal{Advice: rule.advice}
		}
		if refusal != nil && rule.name != "" {
			return refusal.under("." + rule.name)
		}
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

func (r *Refusal) under(parent string) *Refusal { return &Refusal{parent + r.Field, r.Advice} }
