// Package report turns what a reconciler did into conditions and Events, and does the steps that open and close
// every reconcile: pause, finalizer, status and retry.
package report

import (
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// Watches end most waits. This bounds those that none can, such as for a foreign object to go.
	recheckWaits     = 10 * time.Second
	maxMessageLength = 2048
)

// Object is a resource with conditions.
type Object interface {
	client.Object
	conditions.Setter
}

// wait is a state that is worth a condition but no error in the log.
type wait struct {
	reason, message string
	// watched is set if only a change that the controller watches can end it.
	watched bool
}

func (w *wait) Error() string { return w.message }

// Waiting returns an error that says what a step is waiting for.
func Waiting(reason, format string, args ...any) error {
	return &wait{reason: reason, message: fmt.Sprintf(format, args...)}
}

// Stalled is Waiting for a state that may last for months, and so is not looked at again until something changes.
func Stalled(reason, format string, args ...any) error {
	return &wait{reason, fmt.Sprintf(format, args...), true}
}

// IsWaiting reports whether err came from Waiting.
func IsWaiting(err error) bool {
	_, ok := errors.AsType[*wait](err)
	return ok
}

// Explain returns the reason and message under which an error shows in a status.
func Explain(err error) (reason, message string) {
	reason, message = "Failed", err.Error()
	if waiting, ok := errors.AsType[*wait](err); ok {
		reason = waiting.reason
	} else if apierrors.IsForbidden(err) {
		reason = "Forbidden"
	}
	return reason, shortened(message, maxMessageLength)
}

// Pass collects the outcome of one reconcile.
type Pass struct {
	object  Object
	clock   clock.PassiveClock
	requeue time.Time

	mutex    sync.Mutex
	failures []error
}

// Outcome is how one step went.
type Outcome struct {
	Condition string
	Problem   error
}

// Sum records each outcome, and sums them up in a condition that repeats the first one to fall short.
func (p *Pass) Sum(summary string, outcomes ...Outcome) {
	var first error
	for _, outcome := range outcomes {
		p.Record(outcome.Condition, outcome.Problem)
		// A conflict gives way to a later failure. A later wait may be only its consequence.
		if problem := outcome.Problem; first == nil || isOnlyConflict(first) && problem != nil && !IsWaiting(problem) {
			first = problem
		}
	}
	p.set(summary, first)
}

// Record sets a condition from a step's outcome, and plans a retry if the step fell short.
func (p *Pass) Record(condition string, err error) {
	p.set(condition, err)
	switch waiting, isWait := errors.AsType[*wait](err); {
	case isWait && !waiting.watched:
		p.RequeueAt(p.clock.Now().Add(recheckWaits))
	case !isWait && err != nil:
		p.Fail(err)
	}
}

// Fail plans a retry for a failure that says nothing about the object. Several goroutines may call it.
func (p *Pass) Fail(err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.failures = append(p.failures, err)
}

// RequeueAt asks for another reconcile by this time.
func (p *Pass) RequeueAt(when time.Time) {
	if !when.IsZero() && (p.requeue.IsZero() || when.Before(p.requeue)) {
		p.requeue = when
	}
}

func (p *Pass) set(conditionType string, err error) {
	if isOnlyConflict(err) && conditions.Has(p.object, conditionType) {
		return // A stale cache says nothing about the object.
	}
	condition := metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: conditionType}
	condition.LastTransitionTime = metav1.NewTime(p.clock.Now())
	if err != nil {
		condition.Status = metav1.ConditionFalse
		condition.Reason, condition.Message = Explain(err)
	}
	conditions.Set(p.object, condition)
}
