package mirror

import (
	"reflect"

	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// Classes are the host's objects of a cluster-scoped kind.
type Classes[T objects.Object] struct {
	// Queue names the queue in metrics and logs.
	Queue  string
	OnHost objects.View[T]
	// Allowed picks the limit that lists those which the tenant may use.
	Allowed func(tenant.Limits) tenant.Allowed
}

// FromClasses mirrors the classes that the tenant may use. One of its own under such a name stays, without a warning.
func FromClasses[T objects.Object](shared *kinds.Shared, classes Classes[T], rules Rules[T]) {
	changed := shared.Queues.New(classes.Queue, 1, mirror[T]{shared, rules, origin[T]{
		offer: func(settings translate.Tenant, name queue.Key) (offered T, isKnown bool, _ error) {
			if !classes.OnHost.HasSynced() {
				return offered, false, syncerror.New("WaitingForClasses", "the host's classes are not known yet")
			}
			if classes.Allowed(settings.Limits).Has(name.Name) {
				offered = classes.OnHost.Get("", name.Name)
			}
			return offered, true, nil
		},
		fresh: func(offered T) T {
			class := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
			rules.Fill(class, offered)
			return class
		},
		isMirror: translate.IsMirroredClass,
	}}.sync)
	review := func(class T) { changed.AddObject(class) }
	classes.OnHost.OnChange(review)
	rules.InTenant.OnChange(review)
	shared.OnSettings(func() { queue.AddAll(changed, classes.OnHost.All()) })
}
