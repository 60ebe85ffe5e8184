package report

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	firstRetry, longestRetry = 100 * time.Millisecond, 30 * time.Second
	// The API refuses an Event with more than 1 KiB of text.
	maxEventLength = 1000
)

// Reporter is how the manager says what it does, and what has failed.
type Reporter struct {
	host    client.Client
	events  events.EventRecorder
	clock   clock.PassiveClock
	backoff workqueue.TypedRateLimiter[types.UID]
	// Failures counts the reconciles that have failed, by kind.
	Failures *prometheus.CounterVec
}

// NewReporter returns one that writes statuses with this client.
func NewReporter(host client.Client, recorder events.EventRecorder, clock clock.PassiveClock) *Reporter {
	failures := prometheus.CounterOpts{Name: "nestling_reconcile_failures_total", Help: "Reconciles that have failed, and are retried."}
	return &Reporter{
		host: host, events: recorder, clock: clock,
		backoff:  workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](firstRetry, longestRetry),
		Failures: prometheus.NewCounterVec(failures, []string{"kind"}),
	}
}

// Event is a change that an admin would ask about later.
type Event struct {
	Reason, Message string
	IsWarning       bool
	// Related, if set, is what was changed. It keeps two Events of one reason from being merged.
	Related runtime.Object
}

// Record writes a Kubernetes Event and a log line about an object.
func (r *Reporter) Record(ctx context.Context, object client.Object, event Event) {
	log.FromContext(ctx).Info(event.Message, "event", event.Reason)
	severity := corev1.EventTypeNormal
	if event.IsWarning {
		severity = corev1.EventTypeWarning
	}
	r.events.Eventf(object, event.Related, severity, event.Reason, event.Reason, "%s", shortened(event.Message, maxEventLength))
}

// result plans the next reconcile. It returns no error, since the backoff for that would take the place of a renewal that is due.
func (r *Reporter) result(ctx context.Context, pass *Pass) reconcile.Result {
	object, failure := pass.object, errors.Join(pass.failures...)
	count := r.Failures.WithLabelValues(reflect.TypeOf(object).Elem().Name())
	if failure == nil {
		r.backoff.Forget(object.GetUID())
	} else {
		pass.RequeueAt(r.clock.Now().Add(r.backoff.When(object.GetUID())))
	}
	if failure != nil && !isOnlyConflict(failure) {
		count.Inc()
		log.FromContext(ctx).Error(failure, "Reconcile failed; will retry")
	}
	if pass.requeue.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(pass.requeue.Sub(r.clock.Now()), time.Millisecond)}
}

// isOnlyConflict reports whether every error in this one is a conflict, which only says that the cache was behind.
func isOnlyConflict(err error) bool {
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		if joined, ok := inner.(interface{ Unwrap() []error }); ok {
			return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !isOnlyConflict(part) })
		}
	}
	return apierrors.IsConflict(err)
}

func shortened(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
