// Package namespaces keeps a tenant's host namespaces. It answers the agent's ledger (ledger.go) by making the namespaces that the
// tenant wants (grant.go) and deleting those that it has released (release.go). It also holds them to a tighter policy (narrow.go),
// and empties them for a sleep (stop.go).
package namespaces

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/controlplane/statesecret"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/network"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// Result is what Ensure has found, even if a namespace has a problem.
type Result struct {
	// Count and Usage are nil unless they have been measured.
	Count *int32
	Usage *infrav1.QuotaStatus
	// Undelivered says, by host namespace, why the offer has not reached it.
	Undelivered map[string]error
	RecheckAt   time.Time
}

// Ensure does with the host namespaces what the control plane's mode asks for. It returns no error if all are ready.
func Ensure(ctx context.Context, t parts.Tenant, config effective.Config, fence *network.Fence, stopper *Stopper) (Result, error) {
	if t.Plane.Status.Mode == controlplanev1.ModeReadyToMove {
		return Result{}, vacate(ctx, t)
	}
	record := &corev1.ConfigMap{ObjectMeta: t.LedgerMeta()}
	if err := t.Set.HeldBy(t.Cluster).Apply(ctx, record); err != nil {
		return Result{}, err
	}
	// The rights go to this name, so it must not be somebody else's.
	if _, err := t.Set.Load(ctx, &corev1.ServiceAccount{ObjectMeta: t.Meta(tenant.Agent)}); err != nil {
		return Result{}, err
	}
	if t.Plane.Status.Mode == controlplanev1.ModeAsleep {
		recheckAt, stopErr := stopper.StopPods(ctx, t)
		used, usageErr := usage(ctx, t, config.Limits.Quota)
		return Result{Usage: used, RecheckAt: recheckAt}, first(stopErr, usageErr, t.WhyStopped())
	}
	return answerLedger(ctx, t, config, fence, record)
}

// vacate removes the namespaces for a move. A status can be stale, so it first confirms the move in the state Secret.
func vacate(ctx context.Context, t parts.Tenant) error {
	if err := statesecret.ConfirmReadyToMove(ctx, t.Set, t.Plane.UID); err != nil {
		return err
	}
	if err := teardown.Vacate(ctx, t.Set, true); err != nil {
		return err
	}
	return t.WhyStopped()
}

// first returns the problem that the condition is to show. One namespace's problem holds up no other, so there can be many.
func first(problems ...error) error {
	for _, problem := range problems {
		if problem != nil {
			return problem
		}
	}
	return nil
}
