package syncer

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/tenant"
)

// A reservation that no host object has answered by now belongs to a write that was lost.
const chargeLifetime = time.Minute

// meters hold the tenant's quota across its namespaces. Every write reserves its share under one lock
// before it goes to the host, so no two can both take the last of something.
type meters struct {
	*Syncer
	hard corev1.ResourceList
	// complete is set once every host namespace that the agent found at its start has been counted.
	complete atomic.Bool

	mutex   sync.Mutex
	used    corev1.ResourceList
	charges map[charged]charge
	// refused is set from a refusal until something is freed.
	refused bool
}

type charged struct {
	kind reflect.Type
	key
}

// charge is what one host object counts for: the greater of what was seen and what is being written.
type charge struct {
	seen, reserved corev1.ResourceList
	expiry         *time.Timer
}

func (c charge) amount() corev1.ResourceList { return quota.Max(c.seen, c.reserved) }

func chargeFor[T object](host T) charged {
	return charged{reflect.TypeFor[T](), cache.MetaObjectToName(host)}
}

func (b *meters) change(id charged, edit func(*charge)) {
	entry := b.charges[id]
	before, seenBefore := entry.amount(), entry.seen
	edit(&entry)
	after := entry.amount()
	b.used = quota.Add(quota.Subtract(b.used, before), after)
	if b.charges[id] = entry; len(after) == 0 {
		delete(b.charges, id)
	}
	// A refund wakes nobody, or a pod that the host refuses would keep waking itself.
	if b.refused && len(quota.IsNegative(quota.Subtract(entry.seen, seenBefore))) > 0 {
		b.refused = false
		go b.pods.wakeWaiting()
	}
}

func (c *charge) settle() {
	if c.expiry != nil {
		c.expiry.Stop()
	}
	c.reserved, c.expiry = nil, nil
}

// see records what a host object counts for, which is nothing once it is gone.
func (b *meters) see(id charged, usage corev1.ResourceList) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.change(id, func(entry *charge) {
		if entry.seen = b.relevant(usage); len(quota.IsNegative(quota.Subtract(entry.seen, entry.reserved))) == 0 {
			entry.settle()
		}
	})
}

func (b *meters) relevant(usage corev1.ResourceList) corev1.ResourceList {
	maps.DeleteFunc(usage, func(name corev1.ResourceName, amount resource.Quantity) bool {
		_, limited := b.hard[name]
		return !limited || amount.IsZero()
	})
	return usage
}

// reserve refuses usage that would exceed the quota. Unless it is only asked, it then counts the usage
// until the host shows it.
func (b *meters) reserve(ctx context.Context, id charged, usage corev1.ResourceList, onlyAsk bool) error {
	if err := b.awaitComplete(ctx); err != nil {
		return err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	more := quota.RemoveZeros(quota.SubtractWithNonNegativeResult(b.relevant(usage), b.charges[id].amount()))
	if fits, exceeded := quota.LessThanOrEqual(quota.Mask(quota.Add(b.used, more), quota.ResourceNames(more)), b.hard); !fits {
		b.refused = true
		name := slices.Min(exceeded)
		return blocked("QuotaExceeded", "it would exceed the cluster's quota of %s %s, which counts all its namespaces", new(b.hard[name]), name)
	}
	if len(more) > 0 && !onlyAsk {
		b.change(id, func(entry *charge) {
			entry.settle()
			entry.reserved, entry.expiry = usage, time.AfterFunc(chargeLifetime, func() { b.refund(id) })
		})
	}
	return nil
}

func (b *meters) refund(id charged) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.change(id, (*charge).settle)
}

// spend makes a write within the quota.
func (b *meters) spend(ctx context.Context, id charged, usage corev1.ResourceList, write func() error) error {
	if err := b.reserve(ctx, id, usage, false); err != nil {
		return err
	}
	err := write()
	if isRejection(err) && !apierrors.IsAlreadyExists(err) {
		b.refund(id)
	}
	return err
}

func (b *meters) awaitComplete(ctx context.Context) error {
	if b.complete.Load() {
		return nil
	}
	err := wait.PollUntilContextCancel(ctx, awaitInterval, true, func(context.Context) (bool, error) {
		ledger := b.namespaces.ledger()
		return !slices.ContainsFunc(b.namespaces.sources.all(), func(source *corev1.Namespace) bool {
			return ledger.Has(tenant.Granted, source.Name, source.UID) && b.spaces.get(source.Name) == nil
		}), nil
	})
	if err != nil {
		return errors.New("the agent is still counting the cluster's quota; try again")
	}
	b.complete.Store(true)
	return nil
}

// forget drops the charges of a host namespace that is deleted, or about to be counted anew.
func (b *meters) forget(hostNamespace string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for id := range b.charges {
		if id.Namespace == hostNamespace {
			b.change(id, func(entry *charge) { entry.settle(); entry.seen = nil })
		}
	}
}

// counted returns a view of a host informer whose objects count for the quota.
func counted[T object](b *meters, space *space, informer cache.SharedIndexInformer, usage func(T) corev1.ResourceList) view[T] {
	see := func(item any) {
		if host := item.(T); b.ID.Owns(host) {
			b.see(chargeFor(host), usage(host))
		}
	}
	registration, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: see, UpdateFunc: func(_, item any) { see(item) },
		DeleteFunc: lastState(func(host T) { b.see(chargeFor(host), nil) }),
	})
	utilruntime.Must(err)
	space.counting = append(space.counting, registration.HasSyncedChecker())
	return view[T]{informer}
}

// metered is a host API whose creates and updates stay within the quota.
type metered[T object] struct {
	api[T]
	meters *meters
	usage  func(T) corev1.ResourceList
}

func meter[T object](b *meters, host api[T], usage func(T) corev1.ResourceList) api[T] {
	return metered[T]{host, b, usage}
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
