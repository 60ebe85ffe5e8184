// Package objects reads and writes API objects of any kind, in the tenant or on the host.
package objects

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

// Object is a pointer to an API type.
type Object interface {
	comparable
	metav1.Object
	runtime.Object
}

// API is the part of a typed client that every kind has.
type API[T Object] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Update(context.Context, T, metav1.UpdateOptions) (T, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
	Patcher[T]
}

// Patcher is the part of a typed client that patches.
type Patcher[T Object] interface {
	Patch(context.Context, string, types.PatchType, []byte, metav1.PatchOptions, ...string) (T, error)
}

// Remove deletes exactly this object, and not a successor with its name.
func Remove[T Object](ctx context.Context, from API[T], doomed T, graceSeconds *int64) error {
	err := from.Delete(ctx, doomed.GetName(), metav1.DeleteOptions{
		Preconditions: metav1.NewUIDPreconditions(string(doomed.GetUID())), GracePeriodSeconds: graceSeconds,
	})
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// Patch sends what differs between two states of an object. Unlike an update, it keeps the fields that
// this program does not know.
func Patch[T Object](ctx context.Context, to Patcher[T], before, after T, subresource ...string) error {
	base := before.DeepCopyObject().(T)
	base.SetUID("") // This puts the UID into the patch, so that it cannot hit a successor.
	patch := client.StrategicMergeFrom(base)
	// A custom resource takes no strategic merge. A plain one replaces whole lists, so it must be of the latest state.
	if _, isBuiltIn := any(before).(interface{ Marshal() ([]byte, error) }); !isBuiltIn {
		patch = client.MergeFromWithOptions(base, client.MergeFromWithOptimisticLock{})
	}
	data, err := patch.Data(after)
	if err == nil {
		_, err = to.Patch(ctx, before.GetName(), patch.Type(), data, metav1.PatchOptions{}, subresource...)
	}
	return err
}

// DryRun returns a client whose patches are only checked.
func DryRun[T Object](api API[T]) Patcher[T] { return dryRun[T]{api} }

type dryRun[T Object] struct{ api API[T] }

func (d dryRun[T]) Patch(
	ctx context.Context, name string, how types.PatchType, data []byte, options metav1.PatchOptions, subresource ...string,
) (T, error) {
	options.DryRun = []string{metav1.DryRunAll}
	return d.api.Patch(ctx, name, how, data, options, subresource...)
}

// HostFinalizer keeps a tenant's object until the agent has passed its deletion on to the host.
const HostFinalizer = tenant.Domain + "/host"

// SetFinalizer adds or removes HostFinalizer.
func SetFinalizer[T Object](ctx context.Context, to API[T], source T, change func(client.Object, string) bool) error {
	changed := source.DeepCopyObject().(T)
	if !change(changed, HostFinalizer) {
		return nil
	}
	return Patch(ctx, to, source, changed)
}

// StatusAPI is the part of a typed client that writes a status.
type StatusAPI[T Object] interface {
	UpdateStatus(context.Context, T, metav1.UpdateOptions) (T, error)
}

// SetStatus changes a copy of a cached object, and writes its status if that differs. It returns the object as it is now stored.
func SetStatus[T Object](ctx context.Context, to StatusAPI[T], cached T, change func(T)) (T, error) {
	changed := cached.DeepCopyObject().(T)
	change(changed)
	if equality.Semantic.DeepEqual(cached, changed) {
		return cached, nil
	}
	return to.UpdateStatus(ctx, changed, metav1.UpdateOptions{})
}

// IsMirror reports whether an agent has made one of the tenant's objects. After a restore, it may have had another ID.
func IsMirror(inTenant metav1.Object) bool { return inTenant.GetLabels()[tenant.Label] != "" }
