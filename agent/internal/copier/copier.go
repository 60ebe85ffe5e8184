// Package copier syncs any kind whose spec flows down to the host and whose status, if any, flows up.
// It needs neither protobuf nor patches, so it serves for custom resources too.
package copier

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// Rules say how the objects of a kind are copied.
type Rules[T objects.Object] struct {
	// Queue names the queue in metrics and logs.
	Queue string
	Kind  *kinds.Kind[T]
	// HostName, if set, returns the name of an object's copy.
	HostName func(string) string
	// NeedsContent is for a kind of which only the metadata is cached. It says when Translate must have the whole source.
	NeedsContent func(hostNS *hostcache.Namespace, source T) bool
	// Translate returns nil for an object that needs no copy. The host's, if there is one, is for its own fields.
	Translate func(hostNS *hostcache.Namespace, source, host T) (T, error)
	// Same reports whether a copy is up to date.
	Same func(wanted, host T) bool
	// PassUp, if set, shows the tenant the copy's status.
	PassUp func(ctx context.Context, source, host T) error
}

type copier[T objects.Object] struct {
	*kinds.Shared
	Rules[T]
}

// Start keeps a host copy of each object of a kind. Add an object to the queue that it returns
// when Translate would give another result for it, although neither it nor its copy has changed.
func Start[T objects.Object](shared *kinds.Shared, rules Rules[T]) *queue.Queue {
	if rules.HostName == nil {
		rules.HostName = func(name string) string { return name }
	}
	changed := shared.Queues.New(rules.Queue, 1, (&copier[T]{shared, rules}).sync)
	rules.Kind.OnSource(changed.AddObject)
	rules.Kind.OnHost.OnChange(func(hostNS *hostcache.Namespace, host T) {
		if shared.ID.Owns(host) {
			changed.Add(hostNS.Key(tenant.SourceName(host)))
		}
	})
	return changed
}

func (c *copier[T]) sync(ctx context.Context, name queue.Key) (err error) {
	hostNS := c.HostNamespaces.Get(name.Namespace)
	if hostNS == nil {
		return nil
	}
	var none, wanted T
	source, host := c.Kind.InTenant.Get(name.Namespace, name.Name), c.Kind.OnHost.Get(hostNS, c.HostName(name.Name))
	if source != none && c.NeedsContent != nil && c.NeedsContent(hostNS, source) {
		if source, err = c.Kind.Read(ctx, name.Namespace, name.Name); err != nil {
			return err
		}
	}
	if source != none {
		wanted, err = c.Translate(hostNS, source, host)
	}
	found := state{isWanted: wanted != none, isRefused: err != nil, isOnHost: host != none}
	found.isOurs = found.isOnHost && c.ID.Owns(host)
	found.isCopy = found.isOurs && source != none && c.StandsFor(host, source)
	switch decide(found) {
	case create:
		err = c.create(ctx, hostNS, name.Name, wanted)
	case reportNameTaken:
		err = syncerror.NameTaken(c.Kind.Name, name.Name)
	case removeOrphan:
		return c.Kind.RemoveOrphan(ctx, hostNS, host)
	case remove:
		return objects.Remove(ctx, c.Kind.HostAPI(hostNS), host, nil)
	case update:
		if !c.Same(wanted, host) {
			wanted.SetResourceVersion(host.GetResourceVersion())
			_, err = c.Kind.HostAPI(hostNS).Update(ctx, wanted, metav1.UpdateOptions{})
		} else if c.PassUp != nil {
			return c.PassUp(ctx, source, host)
		}
	}
	return c.Warn(source, c.HostRefusal(err))
}

func (c *copier[T]) create(ctx context.Context, hostNS *hostcache.Namespace, name string, wanted T) error {
	if err := c.Kind.OnHost.Watch(ctx, hostNS); err != nil {
		return err
	}
	var none T
	if host := c.Kind.OnHost.Get(hostNS, wanted.GetName()); host != none && !c.ID.Owns(host) {
		return syncerror.NameTaken(c.Kind.Name, name)
	}
	_, err := c.Kind.HostAPI(hostNS).Create(ctx, wanted, metav1.CreateOptions{})
	return err
}
