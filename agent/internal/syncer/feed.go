package syncer

import (
	"cmp"
	"errors"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"nestling.example/nestling/agent/internal/translate"
)

// feed caches one kind in one host namespace, as the store of a reflector. There are nine for each namespace, so it
// does without an informer's goroutines and buffers. It keeps objects encoded, in a quarter of the memory.
type feed[T object] struct {
	filled func()

	// telling is held from a change until the handlers have heard of it.
	telling  sync.Mutex
	handlers []func(before, after T)

	mutex   sync.RWMutex
	encoded map[string][]byte
}

// get returns nil for an object that is not there.
func (f *feed[T]) get(name string) (host T) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	if content, found := f.encoded[name]; found {
		host = decode[T](content)
	}
	return host
}

func (f *feed[T]) all() []T { return f.named(func(string) bool { return true }) }

func (f *feed[T]) named(match func(name string) bool) (found []T) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	for name, content := range f.encoded {
		if match(name) {
			found = append(found, decode[T](content))
		}
	}
	return found
}

func decode[T object](content []byte) T {
	host := reflect.New(reflect.TypeFor[T]().Elem()).Interface().(T)
	utilruntime.Must(host.Unmarshal(content))
	return host
}

// handle calls back for each object that is there, comes, changes or goes. Before is nil for one that comes, and after
// for one that goes. The handler must neither block nor change them.
func (f *feed[T]) handle(handler func(before, after T)) {
	f.telling.Lock()
	defer f.telling.Unlock()
	f.handlers = append(f.handlers, handler)
	var none T
	for _, host := range f.all() {
		handler(none, host)
	}
}

// onChange is handle with only the object's latest state.
func (f *feed[T]) onChange(changed func(T)) {
	f.handle(func(before, after T) { changed(cmp.Or(after, before)) })
}

func (f *feed[T]) Add(item any) error { return f.Update(item) }

func (f *feed[T]) Update(item any) error {
	host := slim(item.(T))
	content, err := host.Marshal()
	if err == nil {
		f.change(f.get(host.GetName()), host, func() { f.encoded[host.GetName()] = content })
	}
	return err
}

func (f *feed[T]) Delete(item any) error {
	var none T
	last := item.(T)
	f.change(last, none, func() { delete(f.encoded, last.GetName()) })
	return nil
}

// Replace catches up with a list, after which the watch has missed nothing.
func (f *feed[T]) Replace(items []any, _ string) (err error) {
	listed := sets.New[string]()
	for _, host := range typed[T](items) {
		listed.Insert(host.GetName())
	}
	for _, gone := range f.named(func(name string) bool { return !listed.Has(name) }) {
		err = errors.Join(err, f.Delete(gone))
	}
	for _, item := range items {
		err = errors.Join(err, f.Update(item))
	}
	if err == nil {
		f.filled()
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
	for _, handler := range f.handlers {
		handler(before, after)
	}
}

// slim drops what the agent never reads of a host object.
func slim[T object](host T) T {
	if secret, ok := any(host).(*corev1.Secret); ok && translate.IsTokenSecret(secret.Name) && secret.Size() <= translate.LeastCopySize {
		secret.Data = nil
	}
	host.SetManagedFields(nil)
	return host
}
