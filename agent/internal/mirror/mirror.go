// Package mirror keeps in the tenant the objects that its host offers: those that the manager's carriers bring, and
// the host's classes.
package mirror

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// Rules say how the objects of a kind are kept in the tenant.
type Rules[T objects.Object] struct {
	Kind      string
	InTenant  objects.View[T]
	TenantAPI func(namespace string) objects.API[T]
	// Read is for a kind of which InTenant has only the metadata.
	Read func(ctx context.Context, namespace, name string) (T, error)
	// Fill gives the tenant's object, which may be a new one, the content of the offered one.
	Fill func(current, offered T)
	// Finish, if set, is for what an update leaves out.
	Finish func(ctx context.Context, current, offered T) error
	// NeverReplace is for a kind whose objects hold a choice of the tenant's that protects data.
	NeverReplace bool
}

// origin is where the offered objects come from.
type origin[T objects.Object] struct {
	// offer returns nil for an object that is not on offer. That is no sign of anything until isKnown.
	offer func(translate.Tenant, queue.Key) (offered T, isKnown bool, err error)
	// fresh returns the tenant's object for an offered one.
	fresh    func(offered T) T
	isMirror func(metav1.Object) bool
	// warns is set if the tenant gets an Event for an offer that does not reach it.
	warns bool
}

type mirror[T objects.Object] struct {
	shared *kinds.Shared
	rules  Rules[T]
	origin origin[T]
}

func (m mirror[T]) sync(ctx context.Context, name queue.Key) error {
	var none T
	offered, isKnown, err := m.origin.offer(m.shared.Settings(), name)
	if err != nil {
		return err
	}
	current := m.rules.InTenant.Get(name.Namespace, name.Name)
	if offered != none && current != none && m.rules.Read != nil {
		current, err = m.rules.Read(ctx, name.Namespace, name.Name)
		if err != nil {
			return err
		}
	}
	exists := current != none
	switch decide(state{isKnown: isKnown, isOffered: offered != none, exists: exists, isMirror: exists && m.origin.isMirror(current)}) {
	case create:
		fresh := m.origin.fresh(offered)
		return m.warnOfRefusal(fresh, m.create(ctx, fresh))
	case update:
		return m.update(ctx, current, offered)
	case remove:
		return objects.Remove(ctx, m.rules.TenantAPI(name.Namespace), current, nil)
	case reportNameTaken:
		if m.origin.warns {
			const advice = "the host offers a %s under this name; delete this one to get it"
			return m.shared.Warn(current, syncerror.New("NameTaken", advice, m.rules.Kind))
		}
	}
	return nil
}

// create makes the object's namespace too, if the tenant lacks it.
func (m mirror[T]) create(ctx context.Context, fresh T) error {
	inTenant := m.rules.TenantAPI(fresh.GetNamespace())
	_, err := inTenant.Create(ctx, fresh, metav1.CreateOptions{})
	if !apierrors.IsNotFound(err) || fresh.GetNamespace() == "" {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fresh.GetNamespace()}}
	_, err = m.shared.TenantClient.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	if client.IgnoreAlreadyExists(err) == nil {
		_, err = inTenant.Create(ctx, fresh, metav1.CreateOptions{})
	}
	return err
}

func (m mirror[T]) update(ctx context.Context, current, offered T) error {
	updated, inTenant := current.DeepCopyObject().(T), m.rules.TenantAPI(current.GetNamespace())
	m.rules.Fill(updated, offered)
	if equality.Semantic.DeepEqual(updated, current) {
		if m.rules.Finish == nil {
			return nil
		}
		return m.rules.Finish(ctx, current, offered)
	}
	_, err := inTenant.Update(ctx, updated, metav1.UpdateOptions{})
	// A Secret's type and most of a StorageClass cannot change, and the tenant's admin may have made the object immutable.
	if apierrors.IsInvalid(err) && !m.rules.NeverReplace {
		// Admission comes before the name is looked up, so this tells that a new one would be accepted.
		_, trial := inTenant.Create(ctx, m.origin.fresh(offered), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if apierrors.IsAlreadyExists(trial) {
			return objects.Remove(ctx, inTenant, current, nil)
		}
	}
	return m.warnOfRefusal(current, err)
}

func (m mirror[T]) warnOfRefusal(about T, err error) error {
	isRefusal := apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
	if !isRefusal || queue.IsStale(err) || !m.origin.warns {
		return err
	}
	return m.shared.Warn(about, syncerror.New("Refused", "the host offers this %s, and the cluster refuses it: %v", m.rules.Kind, err))
}
