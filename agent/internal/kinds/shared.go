package kinds

import (
	"cmp"
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/callbacks"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/quota"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// Shared is what all parts of the agent work with.
type Shared struct {
	ID tenant.ID
	// Settings returns the tenant with the limits that hold now. A sync calls it once.
	Settings       func() translate.Tenant
	Clock          clock.Clock
	TenantClient   kubernetes.Interface
	HostNamespaces *hostcache.Namespaces
	Queues         *queue.Group
	Meter          *quota.Meter
	Recorder       record.EventRecorder

	onSettings callbacks.List[func()]
	// whole is the agent's Shared, if this one is a Part's. Only a Part uses fills and cleanUps.
	whole    *Shared
	fills    []func(context.Context)
	cleanUps []func()
}

// OnSettings calls back after each change of what Settings returns.
// A change also repeats the callbacks of OnSource, OnOpen and the host's caches, so this is for the keys that those miss.
func (s *Shared) OnSettings(changed func()) { s.OnStop(cmp.Or(s.whole, s).onSettings.Add(changed)) }

// SettingsChanged has every object synced under the new settings.
func (s *Shared) SettingsChanged() {
	for changed := range s.onSettings.All() {
		changed()
	}
	s.HostNamespaces.Replay()
}

// StandsFor reports whether a host object is the copy of exactly this object of the tenant.
func (s *Shared) StandsFor(host, source metav1.Object) bool {
	return s.ID.Owns(host) && tenant.SourceUID(host) == source.GetUID()
}

// PredatesRestore reports whether an object came out of the last restore.
func (s *Shared) PredatesRestore(source metav1.Object) bool {
	return source.GetCreationTimestamp().Time.Before(s.Settings().Restored)
}

// HostRefusal turns the host's refusal of an object into a SyncError, and marks an outage as the host's.
func (s *Shared) HostRefusal(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || syncerror.IsWebhookFailure(err) {
		return syncerror.New(translate.RefusedReason, "the host refused it: %s", s.Settings().Message(err.Error()))
	}
	return syncerror.FromHost(err)
}

// WarnOfDropped tells of the annotations that a host controller would have read, had they reached it.
func (s *Shared) WarnOfDropped(source client.Object, host metav1.Object, why string) {
	if dropped := translate.DroppedAnnotations(source.GetAnnotations(), host.GetAnnotations()); len(dropped) > 0 {
		s.Recorder.Eventf(source, corev1.EventTypeWarning, "AnnotationDropped",
			"these annotations do not reach the host: %s; %s", strings.Join(dropped, ", "), why)
	}
}

// Warn shows a SyncError as an Event on the tenant's object. It returns err.
func (s *Shared) Warn(source runtime.Object, err error) error {
	if problem, ok := errors.AsType[*syncerror.SyncError](err); ok {
		s.Recorder.Event(source, corev1.EventTypeWarning, problem.Reason, problem.Message)
	}
	return err
}
