package kinds

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/quota"
)

// HostAPI returns a client whose creates and updates stay within the quota.
func (k *Kind[T]) HostAPI(hostNS *hostcache.Namespace) objects.API[T] {
	return metered[T]{k.hostClient(hostNS.HostName), k, hostNS}
}

// CheckQuota refuses a host object for which there is no room.
func (k *Kind[T]) CheckQuota(ctx context.Context, wanted T) error {
	return k.shared.Meter.Check(ctx, k.item(wanted), k.usage(wanted))
}

// WithinQuota makes a write that leads to the wanted host object, if there is room for that.
func (k *Kind[T]) WithinQuota(ctx context.Context, wanted T, write func() error) error {
	return k.shared.Meter.Spend(ctx, k.item(wanted), k.usage(wanted), write)
}

// Uncount frees the quota of a deleted host object, ahead of the cache.
func (k *Kind[T]) Uncount(host T) { k.shared.Meter.See(k.item(host), nil) }

func (k *Kind[T]) count(before, after T) {
	var none T
	if after != none && k.shared.ID.Owns(after) {
		k.shared.Meter.See(k.item(after), k.usage(after))
	} else if before != none {
		k.Uncount(before)
	}
}

func (k *Kind[T]) item(host T) quota.Item {
	return quota.Item{Kind: k.Name, HostNamespace: host.GetNamespace(), Name: host.GetName()}
}

// metered is a client for the host that keeps to the quota.
type metered[T objects.Object] struct {
	host   objects.API[T]
	kind   *Kind[T]
	hostNS *hostcache.Namespace
}

func (m metered[T]) Get(ctx context.Context, name string, options metav1.GetOptions) (T, error) {
	return m.host.Get(ctx, name, options)
}

func (m metered[T]) Patch(
	ctx context.Context, name string, how types.PatchType, data []byte, options metav1.PatchOptions, subresource ...string,
) (T, error) {
	return m.host.Patch(ctx, name, how, data, options, subresource...)
}

func (m metered[T]) Delete(ctx context.Context, name string, options metav1.DeleteOptions) error {
	return m.host.Delete(ctx, name, options)
}

func (m metered[T]) Create(ctx context.Context, wanted T, options metav1.CreateOptions) (stored T, err error) {
	// The quota counts only what the cache sees.
	if err := m.kind.OnHost.Watch(ctx, m.hostNS); err != nil {
		return stored, err
	}
	if len(options.DryRun) > 0 {
		return m.host.Create(ctx, wanted, options)
	}
	err = m.kind.WithinQuota(ctx, wanted, func() error {
		stored, err = m.host.Create(ctx, wanted, options)
		return err
	})
	return stored, err
}

func (m metered[T]) Update(ctx context.Context, wanted T, options metav1.UpdateOptions) (stored T, err error) {
	err = m.kind.WithinQuota(ctx, wanted, func() error {
		stored, err = m.host.Update(ctx, wanted, options)
		return err
	})
	return stored, err
}
