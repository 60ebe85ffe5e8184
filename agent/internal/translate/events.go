package translate

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Event returns the tenant's copy of a host Event about the host object that stands for source.
func (t Tenant) Event(event *corev1.Event, source metav1.Object) *corev1.Event {
	about := event.InvolvedObject
	mirrored := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: source.GetNamespace(), Name: event.Name},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: about.APIVersion, Kind: about.Kind, FieldPath: about.FieldPath,
			Namespace: source.GetNamespace(), Name: source.GetName(), UID: source.GetUID(),
		},
		Type: event.Type, Reason: event.Reason, Message: t.Message(event.Message),
		Source: event.Source, Count: max(event.Count, 1),
		FirstTimestamp: event.FirstTimestamp, LastTimestamp: event.LastTimestamp,
	}
	// Events of the newer API, such as the scheduler's, keep these facts in other fields.
	if !event.EventTime.IsZero() {
		mirrored.Source.Component = event.ReportingController
		mirrored.FirstTimestamp = metav1.NewTime(event.EventTime.Time).Rfc3339Copy()
		mirrored.LastTimestamp = mirrored.FirstTimestamp
	}
	if event.Series != nil {
		mirrored.Count, mirrored.LastTimestamp = event.Series.Count, metav1.NewTime(event.Series.LastObservedTime.Time).Rfc3339Copy()
	}
	return mirrored
}

// IsWaitForTokens reports whether an Event only says that the kubelet was quicker than the agent, by a few seconds.
func IsWaitForTokens(event *corev1.Event) bool {
	return event.Reason == "FailedMount" && event.Count < 5 && strings.Contains(event.Message, `secret "`+tokenSecretPrefix)
}

// IsAboutSetup reports whether an Event concerns the hidden init container.
func IsAboutSetup(event *corev1.Event) bool {
	return event.InvolvedObject.FieldPath == "spec.initContainers{"+SetupName+"}"
}
