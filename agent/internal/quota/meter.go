// Package quota counts what a tenant has on the host, and refuses what would be too much.
package quota

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"
	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	"nestling.example/nestling/agent/internal/syncerror"
)

// chargeLifetime is how long a reservation waits for its host object. After it, the write counts as lost.
const chargeLifetime = time.Minute

// ExceededReason is that of the SyncError for which a Meter refuses.
const ExceededReason = "QuotaExceeded"

// Meter holds the tenant's quota across its namespaces. Every write reserves its share under one lock
// before it goes to the host, so no two can both take the last of something.
type Meter struct {
	isComplete func() bool
	complete   atomic.Bool
	freed      []func()

	// recounting keeps reservations waiting while a new quota is counted.
	recounting sync.RWMutex

	mutex   sync.Mutex
	hard    corev1.ResourceList
	used    corev1.ResourceList
	charges map[Item]charge
	// refused is set from a refusal until something is freed.
	refused bool
}

// NewMeter returns a meter that allows nothing until isComplete says that it has seen all that is on the host.
func NewMeter(hard corev1.ResourceList, isComplete func() bool) *Meter {
	return &Meter{hard: hard, isComplete: isComplete, charges: map[Item]charge{}}
}

// OnFreed calls back when there is more room after a refusal.
func (m *Meter) OnFreed(freed func()) { m.freed = append(m.freed, freed) }

// SetHard changes the quota. The meter counts only limited resources, so recount must show it every host object again.
func (m *Meter) SetHard(hard corev1.ResourceList, recount func()) {
	m.recounting.Lock()
	defer m.recounting.Unlock()
	m.mutex.Lock()
	m.hard = hard
	m.mutex.Unlock()
	recount()
	for _, freed := range m.freed {
		go freed()
	}
}

func (m *Meter) change(id Item, edit func(*charge)) {
	entry := m.charges[id]
	before, seenBefore := entry.amount(), entry.seen
	edit(&entry)
	after := entry.amount()
	m.used = quotav1.Add(quotav1.Subtract(m.used, before), after)
	m.charges[id] = entry
	if len(after) == 0 {
		delete(m.charges, id)
	}
	// A refund calls nobody back, or a pod that the host refuses would keep enqueuing itself.
	if m.refused && len(quotav1.IsNegative(quotav1.Subtract(entry.seen.list(), seenBefore.list()))) > 0 {
		m.refused = false
		for _, freed := range m.freed {
			go freed()
		}
	}
}

// See records what a host object counts for, which is nothing once it is gone.
func (m *Meter) See(id Item, usage corev1.ResourceList) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	usage = m.relevant(usage)
	if entry := m.charges[id]; entry.reserved == nil && entry.seen.equal(usage) {
		return
	}
	m.change(id, func(entry *charge) {
		// The quota may have changed since the reservation.
		entry.seen, entry.reserved = amountsOf(usage), m.relevant(entry.reserved)
		if len(quotav1.IsNegative(quotav1.Subtract(usage, entry.reserved))) == 0 {
			entry.settle()
		}
	})
}

func (m *Meter) relevant(usage corev1.ResourceList) corev1.ResourceList {
	maps.DeleteFunc(usage, func(name corev1.ResourceName, amount resource.Quantity) bool {
		_, limited := m.hard[name]
		return !limited || amount.IsZero()
	})
	return usage
}

// Check refuses usage that would exceed the quota, and counts nothing.
func (m *Meter) Check(ctx context.Context, id Item, usage corev1.ResourceList) error {
	return m.reserve(ctx, id, usage, true)
}

// reserve refuses usage that would exceed the quota. Unless it is only asked, it then counts the usage
// until the host shows it.
func (m *Meter) reserve(ctx context.Context, id Item, usage corev1.ResourceList, onlyAsk bool) error {
	if err := m.awaitComplete(ctx); err != nil {
		return err
	}
	m.recounting.RLock()
	defer m.recounting.RUnlock()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	more := m.growth(id, usage)
	if fits, exceeded := quotav1.LessThanOrEqual(m.totalWith(more), m.hard); !fits {
		m.refused = true
		name := slices.Min(exceeded)
		return syncerror.New(ExceededReason,
			"it would exceed the cluster's quota of %s %s, which counts all its namespaces", new(m.hard[name]), name)
	}
	if len(more) > 0 && !onlyAsk {
		m.change(id, func(entry *charge) {
			entry.settle()
			entry.reserved, entry.expiry = m.relevant(usage), time.AfterFunc(chargeLifetime, func() { m.refund(id) })
		})
	}
	return nil
}

// growth is what the usage has beyond what its object already counts for.
func (m *Meter) growth(id Item, usage corev1.ResourceList) corev1.ResourceList {
	usage = m.relevant(maps.Clone(usage)) // Waiting pods share theirs.
	return quotav1.RemoveZeros(quotav1.SubtractWithNonNegativeResult(usage, m.charges[id].amount()))
}

// totalWith has only the resources that grow, since a tightened quota refuses nothing for what is already there.
func (m *Meter) totalWith(growth corev1.ResourceList) corev1.ResourceList {
	return quotav1.Mask(quotav1.Add(m.used, growth), quotav1.ResourceNames(growth))
}

func (m *Meter) refund(id Item) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.change(id, (*charge).settle)
}

// Spend makes a write within the quota.
func (m *Meter) Spend(ctx context.Context, id Item, usage corev1.ResourceList, write func() error) error {
	if err := m.reserve(ctx, id, usage, false); err != nil {
		return err
	}
	err := write()
	if syncerror.IsRejection(err) && !apierrors.IsAlreadyExists(err) {
		m.refund(id)
	}
	return err
}

func (m *Meter) awaitComplete(ctx context.Context) error {
	if m.complete.Load() {
		return nil
	}
	err := wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) { return m.isComplete(), nil })
	if err != nil {
		return errors.New("the agent is still counting the cluster's quota; try again")
	}
	m.complete.Store(true)
	return nil
}

// Forget drops the charges of a host namespace that is deleted, or about to be counted anew.
func (m *Meter) Forget(hostNamespace string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for id := range m.charges {
		if id.HostNamespace == hostNamespace {
			m.change(id, func(entry *charge) {
				entry.settle()
				entry.seen = nil
			})
		}
	}
}
