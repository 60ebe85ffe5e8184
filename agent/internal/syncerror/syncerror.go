// Package syncerror has the errors that a tenant's admin can mend, and is therefore told of.
package syncerror

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nestling.example/nestling/agent/internal/translate"
)

// SyncError keeps an object off the host. It is shown on the tenant's object, and not logged.
type SyncError struct{ Reason, Message string }

func (e *SyncError) Error() string { return e.Message }

// New returns a SyncError with a reason for conditions and Events.
func New(reason, format string, args ...any) error {
	return &SyncError{reason, fmt.Sprintf(format, args...)}
}

// Is reports whether an error is a SyncError with this reason.
func Is(err error, reason string) bool {
	problem, ok := errors.AsType[*SyncError](err)
	return ok && problem.Reason == reason
}

// Refused is for what the tenant may not have on the host.
func Refused(why error) error { return &SyncError{translate.RefusedReason, why.Error()} }

// NameTaken is for an object whose name a foreign one has on the host.
func NameTaken(kind, name string) error {
	return New("NameTaken", "the host has a %s %q in this namespace that is not the tenant's; use another name", kind, name)
}

// IsRejection reports whether a write is known to have had no effect.
func IsRejection(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return status.Status().Code < http.StatusInternalServerError || IsWebhookFailure(err)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op == "dial"
	}
	_, refused := errors.AsType[*SyncError](err)
	return refused
}

type hostOutageError struct{ error }

func (e hostOutageError) Unwrap() error { return e.error }

// FromHost marks the error of a request to the host if that has found no API server that could answer it.
// The tenant's API server fails with the same errors.
func FromHost(err error) error {
	_, inTransport := errors.AsType[*url.Error](err)
	if inTransport || apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) {
		return hostOutageError{err}
	}
	return err
}

// IsHostOutage reports whether FromHost has marked an error.
func IsHostOutage(err error) bool {
	_, marked := errors.AsType[hostOutageError](err)
	return marked
}

// IsWebhookFailure reports whether admission could not call a webhook, and so has stored nothing. The API gives this
// no code or reason of its own.
func IsWebhookFailure(err error) bool {
	return apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
}

// IsHostQuota reports whether a ResourceQuota on the host has refused a write. That has no reason of its own either.
func IsHostQuota(err error) bool {
	return err != nil && strings.Contains(err.Error(), "is forbidden: exceeded quota: ")
}
