// Package queue runs the agent's syncs, and retries those that fail.
package queue

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"nestling.example/nestling/agent/internal/syncerror"
)

// Key names an object as the tenant does.
type Key = cache.ObjectName

const (
	firstRetry  = 20 * time.Millisecond
	longestWait = 30 * time.Second
)

// SyncTimeout is how long one sync may take.
const SyncTimeout = time.Minute

// Group holds one agent's queues.
type Group struct {
	queues  []*Queue
	running atomic.Bool
}

// New adds a queue, whose workers start with Run.
func (g *Group) New(name string, workers int, sync func(context.Context, Key) error) *Queue {
	return g.NewWithPriority(name, workers, sync, func(Key) bool { return true })
}

// NewWithPriority is New for a queue in which some keys go before others.
func (g *Group) NewWithPriority(name string, workers int, sync func(context.Context, Key) error, isUrgent func(Key) bool) *Queue {
	order := &byUrgency{isUrgent: isUrgent, waiting: map[Key]bool{}}
	ordered := workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[Key]{Name: name, Queue: order})
	delaying := workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[Key]{Name: name, Queue: ordered})
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[Key](firstRetry, longestWait)
	keys := workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[Key]{DelayingQueue: delaying})
	q := &Queue{TypedRateLimitingInterface: keys, group: g, name: name, workers: workers, sync: sync}
	g.queues = append(g.queues, q)
	return q
}

// Open makes the queues take every key, ahead of Run.
func (g *Group) Open() { g.running.Store(true) }

// Run calls begin once the queues take every key, and works on them until the context ends.
func (g *Group) Run(ctx context.Context, begin func()) {
	g.Open()
	begin()
	var running sync.WaitGroup
	for _, q := range g.queues {
		running.Go(func() { q.run(ctx) })
	}
	running.Wait()
}

// Queue syncs the objects of one kind, one worker per object at a time, and retries failures.
type Queue struct {
	workqueue.TypedRateLimitingInterface[Key]
	group   *Group
	name    string
	workers int
	sync    func(context.Context, Key) error
}

// Add drops namespaced objects while the agent only stands by, or their names would pile up for months.
// Each is looked at anyway when its host namespace opens.
func (q *Queue) Add(name Key) {
	if name.Namespace == "" || q.group.running.Load() {
		q.TypedRateLimitingInterface.Add(name)
	}
}

// AddObject adds the key of one of the tenant's objects.
func (q *Queue) AddObject(source metav1.Object) { q.Add(cache.MetaObjectToName(source)) }

// AddAll adds the keys of some of the tenant's objects.
func AddAll[T metav1.Object](q *Queue, sources []T) {
	for _, source := range sources {
		q.AddObject(source)
	}
}

func (q *Queue) run(ctx context.Context) {
	var workers sync.WaitGroup
	for range q.workers {
		workers.Go(func() {
			for q.syncNext(ctx) {
			}
		})
	}
	<-ctx.Done()
	q.ShutDown()
	workers.Wait()
}

func (q *Queue) syncNext(ctx context.Context) bool {
	name, stopped := q.Get()
	if stopped || ctx.Err() != nil {
		return false
	}
	defer q.Done(name)
	ctx, cancel := context.WithTimeout(ctx, SyncTimeout)
	defer cancel()
	err := q.sync(ctx, name)
	if err == nil {
		q.Forget(name)
		return true
	}
	q.AddRateLimited(name)
	if _, reported := errors.AsType[*syncerror.SyncError](err); !reported && !IsStale(err) && ctx.Err() == nil {
		klog.FromContext(ctx).Error(err, "Sync failed; will retry", "queue", q.name, "object", name.String())
	}
	return true
}

// IsStale reports whether a write failed only because a cache was behind.
func IsStale(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}
