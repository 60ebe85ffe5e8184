package plan

import (
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/tenant"
)

const consentLifetime = time.Hour

// ErrNoConsent is for a control plane whose annotation does not ask to abandon its nodes.
var ErrNoConsent = errors.New("it is not set")

// AbandonState follows the annotation by which an owner accepts harm to dedicated nodes. Each value allows one change.
type AbandonState struct {
	// Value is the annotation's, which was first seen at Since.
	Value string      `json:"value,omitempty"`
	Since metav1.Time `json:"since,omitzero"`
	Used  bool        `json:"used,omitempty"`
	// Requests are hashes of the harmful changes that the control plane asked for when it was last seen.
	Requests []string `json:"requests,omitempty"`
}

// Allows returns nil if the annotation lets this edit harm the nodes, and otherwise why it does not.
func (s AbandonState) Allows(plane, old *controlplanev1.NestedControlPlane, now time.Time) error {
	// The last edit may not have been reconciled yet.
	s = s.after(old, now)
	switch {
	case consentOf(plane) == "":
		return ErrNoConsent
	case consentOf(plane) != s.Value:
		return nil
	case s.Used:
		return errors.New("its value has allowed one change already")
	case now.Sub(s.Since.Time) > consentLifetime:
		return errors.New("its value is over an hour old")
	}
	return nil
}

func (s AbandonState) after(plane *controlplanev1.NestedControlPlane, now time.Time) AbandonState {
	requests := harmfulRequests(plane)
	isNew := func(request string) bool { return !slices.Contains(s.Requests, request) }
	switch value := consentOf(plane); {
	case value == "":
		return AbandonState{Requests: requests}
	case value != s.Value:
		s.Value, s.Since, s.Used = value, metav1.NewTime(now).Rfc3339Copy(), false
	}
	s.Used = s.Used || slices.ContainsFunc(requests, isNew)
	s.Requests = requests
	return s
}

func consentOf(plane *controlplanev1.NestedControlPlane) string {
	value := plane.Annotations[controlplanev1.AbandonNodesAnnotation]
	if answer, _, _ := strings.Cut(value, "#"); answer != "true" {
		return ""
	}
	return tenant.Hash(value)
}

func harmfulRequests(plane *controlplanev1.NestedControlPlane) (requests []string) {
	if *plane.Spec.Replicas == 0 {
		requests = append(requests, tenant.Hash("sleep"))
	}
	for _, name := range []string{
		controlplanev1.RotateCAAnnotation, controlplanev1.RotateSigningKeyAnnotation,
		controlplanev1.PrepareMoveAnnotation, controlplanev1.RestoreAnnotation,
	} {
		if value := plane.Annotations[name]; value != "" {
			requests = append(requests, tenant.Hash(name+value))
		}
	}
	return requests
}
