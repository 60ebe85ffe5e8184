// Package copier syncs any kind whose spec flows down to the host and whose status flows up. An object is only in the
// tenant, in both clusters, or only on the host, and decide.go has the one decision for all three. A kind is a set of Rules.
package copier

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/keep"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/translate"
)

// Rules say how the objects of a kind are copied. Queue, Kind and Translate are required.
type Rules[T objects.Object] struct {
	// Queue names the queue in metrics and logs.
	Queue   string
	Workers int
	Kind    *kinds.Kind[T]
	// HostName returns the name of an object's copy, if that is not the object's own.
	HostName func(string) string
	// NeedsContent is for a kind of which only the metadata is cached. It says when Translate must have the whole source.
	NeedsContent func(hostNS *hostcache.Namespace, source T) bool
	// Translate returns the wanted copy, nil if the source needs none, or a SyncError. After an error the host keeps
	// the copy that it has, unless the error is Withdrawn.
	Translate func(Pair[T]) (T, error)
	// Same reports whether a copy is up to date. Without it, Translate says so by returning that very copy.
	Same func(wanted, host T) bool
	// PassUp writes the source's status. It is also called if there is no copy, with the problem that the sync has met, if any.
	PassUp func(ctx context.Context, pair Pair[T], problem error) error
	// Data is set if a copy holds data. Without it a copy is made again when it is lost, and deleted when its source is gone.
	Data *Data[T]
}

// Data has the rules for a kind whose copies hold data. Such a copy is made once, and deleted only when the agent's
// finalizer shows that the tenant has deleted its source. Otherwise the copier reports what is missing.
type Data[T objects.Object] struct {
	Kind       schema.GroupVersionKind
	Namespaces *namespaces.Controller
	Notes      keep.Notes
	// IsSynced reports whether the caches that the rules read are full.
	IsSynced func() bool
	// WasCopied reports whether a source shows that it has had a copy.
	WasCopied func(source T) bool
	// MustKeep reports whether the tenant has asked for a copy's data to outlast the source.
	MustKeep func(source, host T) bool
	// Lost, NameTaken and LeftOver are the SyncErrors for a source whose copy is gone, for one whose name
	// another object has on the host, and for a copy whose source is missing.
	Lost                error
	NameTaken, LeftOver func(name string) error
	// ReportsInStatus is set if PassUp shows a source's problem, so that it needs no Event.
	ReportsInStatus bool
	// Operator is set if an operator on the host works on the copies.
	Operator *Operator[T]
}

// Operator has the rules for copies that an operator works on. A source then records its copy, takes over one that is left
// over, passes on how it was deleted, and stays until its copy has gone.
type Operator[T objects.Object] struct {
	// IsInTenant reports whether the tenant runs the operator itself, and its objects need no copies.
	IsInTenant func() bool
	// Prepare is called before a copy is written, and for one that is up to date. Its error holds nothing up.
	Prepare func(context.Context, Pair[T]) error
	// Refuse is called in place of a write if Translate has refused the source. It returns the error to report.
	Refuse func(context.Context, Pair[T]) error
	// RefuseDeletion returns why a copy stays for which MustKeep holds.
	RefuseDeletion func(ctx context.Context, source T) error
	// CleanUp removes what Prepare has made, once the copy has gone.
	CleanUp func(context.Context, Pair[T]) error
}

// Pair is what one sync knows of a source and its copy.
type Pair[T objects.Object] struct {
	Settings translate.Tenant
	HostNS   *hostcache.Namespace
	// Copy is nil if the host has none.
	Source, Copy T
	// CopyWent is set in the first sync after a copy has gone.
	CopyWent bool

	// Wanted and Refusal are what Translate has returned. IsCurrent is set if Copy is as wanted.
	Wanted    T
	Refusal   error
	IsCurrent bool
}

type withdrawnError struct{ error }

func (e withdrawnError) Unwrap() error { return e.error }

// Withdrawn marks a refusal after which the host must not go on with the last copy.
func Withdrawn(refusal error) error { return withdrawnError{refusal} }

// ObservedGeneration translates the generation that a copy's status is about. It returns the source's own only if the
// host's controller has seen the copy's latest.
func ObservedGeneration(observed, host, source int64) int64 {
	if observed == host {
		return source
	}
	return source - 1
}
