package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// counted makes the objects of a view of the host count for the quota.
func counted[T object](m *meters, onHost view[T], usage func(T) corev1.ResourceList) view[T] {
	see := func(item any) {
		if host := item.(T); m.ID.Owns(host) {
			m.see(chargeFor(host), usage(host))
		}
	}
	onHost.handle(cache.ResourceEventHandlerFuncs{
		AddFunc: see, UpdateFunc: func(_, item any) { see(item) },
		DeleteFunc: lastState(func(host T) { m.see(chargeFor(host), nil) }),
	})
	return onHost
}

// metered is a host API whose creates and updates stay within the quota.
type metered[T object] struct {
	api[T]
	meters *meters
	usage  func(T) corev1.ResourceList
}

func meter[T object](m *meters, host api[T], usage func(T) corev1.ResourceList) api[T] {
	return metered[T]{host, m, usage}
}

func (m metered[T]) Create(ctx context.Context, wanted T, options metav1.CreateOptions) (stored T, err error) {
	err = m.meters.spend(ctx, chargeFor(wanted), m.usage(wanted), func() error {
		stored, err = m.api.Create(ctx, wanted, options)
		return err
	})
	return stored, err
}

func (m metered[T]) Update(ctx context.Context, wanted T, options metav1.UpdateOptions) (stored T, err error) {
	err = m.meters.spend(ctx, chargeFor(wanted), m.usage(wanted), func() error {
		stored, err = m.api.Update(ctx, wanted, options)
		return err
	})
	return stored, err
}
