package copier

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

type copier[T objects.Object] struct {
	shared *kinds.Shared
	rules  Rules[T]
	kind   *kinds.Kind[T]
	class  class
	queue  *queue.Queue
	// went has the keys whose copy has gone since their last sync.
	went sync.Map
}

// Start keeps a host copy of each object of a kind. Add an object to the queue that it returns when Translate would give
// another result for it, although neither it, its copy nor the settings have changed.
func Start[T objects.Object](shared *kinds.Shared, rules Rules[T]) *queue.Queue {
	if rules.HostName == nil {
		rules.HostName = func(name string) string { return name }
	}
	if rules.Same == nil {
		rules.Same = func(wanted, host T) bool { return wanted == host }
	}
	c := &copier[T]{shared: shared, rules: rules, kind: rules.Kind}
	c.queue = shared.Queues.New(rules.Queue, max(rules.Workers, 1), c.sync)
	c.kind.OnSource(c.queue.AddObject)
	if rules.Data != nil {
		c.watchData()
	} else {
		c.kind.OnHost.Handle(c.copyChanged)
	}
	return c.queue
}

func (c *copier[T]) copyChanged(hostNS *hostcache.Namespace, before, after T) {
	var none T
	host := after
	if after == none {
		host = before
	}
	if !c.shared.ID.Owns(host) {
		return
	}
	name := hostNS.Key(tenant.SourceName(host))
	if after == none {
		c.went.Store(name, true)
	}
	c.queue.Add(name)
}

func (c *copier[T]) sync(ctx context.Context, name queue.Key) (err error) {
	var none T
	pair := Pair[T]{Settings: c.shared.Settings(), HostNS: c.shared.HostNamespaces.Get(name.Namespace)}
	_, pair.CopyWent = c.went.LoadAndDelete(name)
	pair.Source = c.kind.InTenant.Get(name.Namespace, name.Name)
	switch {
	case c.rules.Data != nil:
		return c.syncData(ctx, name, pair)
	case pair.HostNS == nil:
		return nil
	case pair.Source != none && c.rules.NeedsContent != nil && c.rules.NeedsContent(pair.HostNS, pair.Source):
		pair.Source, err = c.kind.Read(ctx, name.Namespace, name.Name)
		if err != nil {
			return err
		}
	}
	host := c.kind.OnHost.Get(pair.HostNS, c.rules.HostName(name.Name))
	pair, found := c.examine(pair, host)
	return c.act(ctx, decide(found), pair, host)
}

// examine applies the kind's rules to a source and the host's object of its name.
func (c *copier[T]) examine(pair Pair[T], host T) (Pair[T], state) {
	var none T
	data := c.rules.Data
	found := observe(c.shared.ID, c.class, pair.Source, host, data != nil && pair.Source != none && data.WasCopied(pair.Source))
	if !found.hasSource {
		return pair, found
	}
	if found.owner == thisSource || found.owner == earlierSource && c.class == withOperator {
		pair.Copy = host
	}
	pair.Wanted, pair.Refusal = c.rules.Translate(pair)
	found.isRefused, found.isWanted = pair.Refusal != nil, pair.Refusal == nil && pair.Wanted != none
	_, found.isWithdrawn = errors.AsType[withdrawnError](pair.Refusal)
	pair.IsCurrent = found.isWanted && pair.Copy != none && c.rules.Same(pair.Wanted, pair.Copy)
	found.isCurrent = pair.IsCurrent
	found.mustKeep = data != nil && found.owner == thisSource && data.MustKeep(pair.Source, host)
	return pair, found
}

// act takes a step on the host, and shows the outcome on the source.
func (c *copier[T]) act(ctx context.Context, next action, pair Pair[T], host T) error {
	var (
		none    T
		problem error
	)
	switch next {
	case doNothing:
		return nil
	case create, update, leave:
		problem = c.write(ctx, next, pair)
	case refuse:
		problem = pair.Refusal
		if c.class == withOperator {
			problem = c.rules.Data.Operator.Refuse(ctx, pair)
		}
	case remove:
		problem = objects.Remove(ctx, c.kind.HostAPI(pair.HostNS), host, nil)
	case removeOrphan:
		problem = c.kind.RemoveOrphan(ctx, pair.HostNS, host)
	case reportNameTaken:
		pair.Copy, pair.IsCurrent = none, false
		problem = c.nameTaken(pair.Source.GetName())
	case reportLost:
		problem = c.rules.Data.Lost // The retries keep the host watched.
	case awaitEarlier:
		problem = syncerror.New(waitingForOperator,
			"waiting for the host's operator to remove an earlier %s of this name", c.rules.Data.Kind.Kind)
	}
	if pair.Source == none {
		return problem
	}
	return errors.Join(problem, c.report(ctx, pair, problem))
}

func (c *copier[T]) write(ctx context.Context, next action, pair Pair[T]) error {
	var prepareErr, err error
	if c.class == withOperator {
		prepareErr = c.rules.Data.Operator.Prepare(ctx, pair)
	}
	switch next {
	case create:
		err = c.create(ctx, pair)
	case update:
		pair.Wanted.SetResourceVersion(pair.Copy.GetResourceVersion())
		_, err = c.kind.HostAPI(pair.HostNS).Update(ctx, pair.Wanted, metav1.UpdateOptions{})
	}
	if err != nil {
		return c.shared.HostRefusal(err)
	}
	return prepareErr
}

func (c *copier[T]) create(ctx context.Context, pair Pair[T]) error {
	// Until it watches, the cache has none of a namespace's foreign objects.
	if err := c.kind.OnHost.Watch(ctx, pair.HostNS); err != nil {
		return err
	}
	var none T
	if host := c.kind.OnHost.Get(pair.HostNS, pair.Wanted.GetName()); host != none && !c.shared.ID.Owns(host) {
		return c.nameTaken(pair.Source.GetName())
	}
	_, err := c.kind.HostAPI(pair.HostNS).Create(ctx, pair.Wanted, metav1.CreateOptions{})
	return err
}

func (c *copier[T]) nameTaken(name string) error {
	if c.rules.Data != nil {
		return c.rules.Data.NameTaken(name)
	}
	return syncerror.NameTaken(c.kind.Name, name)
}

// report shows a problem as an Event, and passes the status up.
func (c *copier[T]) report(ctx context.Context, pair Pair[T], problem error) error {
	if c.rules.Data == nil || !c.rules.Data.ReportsInStatus {
		_ = c.shared.Warn(pair.Source, problem)
	}
	if c.rules.PassUp == nil {
		return nil
	}
	err := c.rules.PassUp(ctx, pair, problem)
	if err != nil && pair.CopyWent {
		c.went.Store(pair.HostNS.Key(pair.Source.GetName()), true)
	}
	return err
}
