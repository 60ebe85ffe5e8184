package syncer

import (
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// A rush is over when no pod has been launched for this long.
	lull         = time.Second
	longestDelay = 30 * time.Second
	// Fewer pods than this in a row slow nothing down.
	leastRush = 20
)

// rush is a run of many launches. Routine Events, and why a pod has no node, wait until it is over: each costs the
// tenant's API server as much as a launch does.
type rush struct {
	mutex    sync.Mutex
	launches int
	last     time.Time
}

func (r *rush) noteLaunch() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if time.Since(r.last) > lull {
		r.launches = 0
	}
	r.launches, r.last = r.launches+1, time.Now()
}

// delays reports whether the news of a host object is to wait.
func (r *rush) delays(news metav1.Object) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.launches >= leastRush && time.Since(r.last) < lull && time.Since(news.GetCreationTimestamp().Time) < longestDelay
}
