// Package callbacks has a list of listeners that may join and leave while the agent runs.
package callbacks

import (
	"iter"
	"slices"
	"sync"
)

// List is safe for concurrent use. The zero value is empty.
type List[T any] struct {
	mutex sync.Mutex
	// items is replaced and never changed, so a loop over it needs no lock.
	items []*T
}

// Add returns the function that removes the item again.
func (l *List[T]) Add(item T) (remove func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.items = append(slices.Clip(l.items), &item)
	return func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.items = slices.DeleteFunc(slices.Clone(l.items), func(other *T) bool { return other == &item })
	}
}

// All yields the items that the list has when the loop starts.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		l.mutex.Lock()
		items := l.items
		l.mutex.Unlock()
		for _, item := range items {
			if !yield(*item) {
				return
			}
		}
	}
}
