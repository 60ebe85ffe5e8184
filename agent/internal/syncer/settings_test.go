package syncer

import (
	"context"
	"slices"
	"testing"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

func TestAChangeOfLimitsStartsAndStopsOnlyTheKindsThatComeOrGo(t *testing.T) {
	var (
		live  liveSettings
		steps []string
	)
	note := func(step string) { steps = append(steps, step+" under "+live.current.Load().Limits.Source) }
	expect := func(wanted ...string) {
		t.Helper()
		if !slices.Equal(steps, wanted) {
			t.Fatalf("got %q, want %q", steps, wanted)
		}
		steps = nil
	}
	offer := func(policy string, routes ...string) {
		live.change(tenant.Config{Limits: tenant.Limits{Source: policy, Routes: routes}})
	}
	meter := quota.NewMeter(nil, func() bool { return true })
	live.current.Store(&translate.Tenant{})
	live.shared = &kinds.Shared{Meter: meter, HostNamespaces: hostcache.NewNamespaces("dev", nil, meter)}
	live.parts = kinds.NewParts(live.shared)
	live.partsFor = func(limits tenant.Limits) (parts []kinds.Part) {
		for _, name := range limits.Routes {
			parts = append(parts, kinds.Part{ID: name, Start: func(shared *kinds.Shared) func(context.Context) {
				note("start " + name)
				shared.OnSettings(func() { note("tell " + name) })
				shared.OnStop(func() { note("stop " + name) })
				return func(ctx context.Context) { <-ctx.Done() }
			}})
		}
		return parts
	}

	t.Log("an agent that stands by runs no part, and starts with the latest limits")
	offer("first", "http", "grpc")
	expect()
	live.startParts(t.Context())
	expect("start http under first", "start grpc under first")

	t.Log("the same limits change nothing")
	offer("first", "http", "grpc")
	expect()

	t.Log("a part never sees the limits that end it")
	offer("second", "http", "tls")
	expect("stop grpc under first", "start tls under second", "tell http under second", "tell tls under second")

	t.Log("no part starts once the agent has stopped syncing")
	offer("third", "http")
	expect("stop tls under second", "tell http under third")
	live.stopParts()
	offer("fourth", "http", "tls")
	expect("stop http under third")
}
