package owned

import (
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// A tenant has about 35 objects, and 10 more for each namespace. Past this many, they would be applied again and again.
	maxRemembered = 1 << 18
	// This many digests fit into a Secret.
	maxExported = 120_000
)

// digest stands for an object's UID, what was applied to it, and what the host made of that.
type digest [8]byte

type application struct {
	declared, resourceVersion string
	digest                    digest
	// use is higher for an object that was looked at later.
	use uint64
}

// Applied remembers each object's last apply, so that a second pass over the same state writes nothing. Its zero value knows of none.
type Applied struct {
	mutex    sync.Mutex
	objects  map[types.UID]application
	uses     uint64
	imported sets.Set[digest]
	// isChanged is set if the last export lacks a digest.
	isChanged bool
}

func digestOf(uid types.UID, declared, stored string) digest {
	sum := sha256.Sum256([]byte(string(uid) + declared + stored))
	return digest(sum[:])
}

// isCurrent reports whether the same has been applied to the object before, and nothing has changed it since.
func (a *Applied) isCurrent(uid types.UID, now application) bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	last, isKnown := a.objects[uid]
	if !isKnown {
		return a.imported.Has(now.digest)
	}
	// The same object can read differently in the cache's protobuf and in an answer's JSON.
	return last.digest == now.digest || last.declared == now.declared && last.resourceVersion == now.resourceVersion
}

func (a *Applied) note(uid types.UID, now application) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.objects == nil {
		a.objects = map[types.UID]application{}
	}
	a.uses++
	now.use, a.isChanged = a.uses, a.isChanged || a.objects[uid].digest != now.digest
	a.objects[uid] = now
	a.imported.Delete(now.digest)
	if len(a.objects) > maxRemembered+maxRemembered/8 {
		oldest := a.newestFirst()[maxRemembered].use
		maps.DeleteFunc(a.objects, func(_ types.UID, old application) bool { return old.use <= oldest })
	}
}

func (a *Applied) newestFirst() []application {
	return slices.SortedFunc(maps.Values(a.objects), func(x, y application) int { return cmp.Compare(y.use, x.use) })
}

// Export returns what the next manager is to import, or nil if there is nothing new since the last call.
func (a *Applied) Export() (content []byte) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if !a.isChanged {
		return nil
	}
	a.isChanged = false
	all := a.newestFirst()
	for _, entry := range all[:min(len(all), maxExported)] {
		content = append(content, entry.digest[:]...)
	}
	return content
}

// Import takes an earlier manager's export, however old: a digest only matches an object that is still as it was then.
func (a *Applied) Import(content []byte) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.imported = sets.New[digest]()
	for size := len(digest{}); len(content) >= size; content = content[size:] {
		a.imported.Insert(digest(content))
	}
}
