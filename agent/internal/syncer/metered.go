package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// counted makes the objects of a feed count for the quota.
func counted[T object](m *meters, onHost *feed[T], usage func(T) corev1.ResourceList) *feed[T] {
	onHost.handle(func(before, after T) {
		var none T
		if after == none {
			m.see(chargeFor(before), nil)
		} else if m.ID.Owns(after) {
			m.see(chargeFor(after), usage(after))
		}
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
