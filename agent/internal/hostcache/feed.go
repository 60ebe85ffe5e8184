package hostcache

import (
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

// feed caches one kind in one host namespace, as the store of a reflector. There can be thousands, so it does without
// an informer's goroutines and buffers. It keeps objects encoded, in a quarter of the memory.
type feed[T objects.Object] struct {
	id         tenant.ID
	trim       func(T)
	changed    func(before, after T)
	filled     chan struct{}
	markFilled func()
	stop       func()
	// lastUsed is under the Cache's mutex.
	lastUsed time.Time

	// telling is held from a change until it has been told.
	telling sync.Mutex
	mutex   sync.RWMutex
	entries map[string]entry
}

type entry struct {
	content []byte
	isOurs  bool
}

func newFeed[T objects.Object](id tenant.ID, trim func(T), changed func(before, after T)) *feed[T] {
	f := &feed[T]{id: id, trim: trim, changed: changed, filled: make(chan struct{}), entries: map[string]entry{}}
	f.markFilled = sync.OnceFunc(func() { close(f.filled) })
	return f
}

func (f *feed[T]) get(name string) (host T) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	if stored, found := f.entries[name]; found {
		host = decode[T](stored.content)
	}
	return host
}

func anyName(string) bool { return true }

func (f *feed[T]) named(match func(name string) bool) (found []T) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	for name, stored := range f.entries {
		if match(name) {
			found = append(found, decode[T](stored.content))
		}
	}
	return found
}

// each visits every object, with no change in between.
func (f *feed[T]) each(visit func(T)) {
	f.telling.Lock()
	defer f.telling.Unlock()
	for _, host := range f.named(anyName) {
		visit(host)
	}
}

// hasNoneOfOurs is false until the feed knows.
func (f *feed[T]) hasNoneOfOurs() bool {
	select {
	case <-f.filled:
	default:
		return false
	}
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	for _, stored := range f.entries {
		if stored.isOurs {
			return false
		}
	}
	return true
}

func (f *feed[T]) Add(item any) error { return f.Update(item) }

func (f *feed[T]) Update(item any) error {
	host := item.(T)
	host.SetManagedFields(nil)
	if f.trim != nil {
		f.trim(host)
	}
	content, err := encode(host)
	if err == nil {
		f.change(f.get(host.GetName()), host, func() { f.entries[host.GetName()] = entry{content, f.id.Owns(host)} })
	}
	return err
}

func (f *feed[T]) Delete(item any) error {
	var none T
	last := item.(T)
	f.change(last, none, func() { delete(f.entries, last.GetName()) })
	return nil
}

// Replace catches up with a list, after which the watch has missed nothing.
func (f *feed[T]) Replace(items []any, _ string) (err error) {
	listed := sets.New[string]()
	for _, item := range items {
		listed.Insert(item.(T).GetName())
	}
	for _, gone := range f.named(func(name string) bool { return !listed.Has(name) }) {
		err = errors.Join(err, f.Delete(gone))
	}
	for _, item := range items {
		err = errors.Join(err, f.Update(item))
	}
	if err == nil {
		f.markFilled()
	}
	return err
}

func (f *feed[T]) Resync() error { return nil }

func (f *feed[T]) change(before, after T, store func()) {
	f.telling.Lock()
	defer f.telling.Unlock()
	f.mutex.Lock()
	store()
	f.mutex.Unlock()
	f.changed(before, after)
}
