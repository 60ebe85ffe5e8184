// Package statesecret reads the Secret in which a control plane saves its state. Other controllers look here before they do
// what a stale status could make wrong. Only the control plane's controller writes it.
package statesecret

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
)

// Key is where the Secret has the state.
const Key = "state.json"

// Read asks the host, since a stale copy could start a finished restore again. The Secret has no UID if there is none yet.
func Read(ctx context.Context, set owned.Set) (plan.State, *corev1.Secret, error) {
	secret := &corev1.Secret{ObjectMeta: set.Meta(etcd.StateSecret(set.Cluster)), Type: clusterv1.ClusterSecretType}
	if found, err := set.Uncached().Load(ctx, secret); !found {
		return plan.State{}, secret, err
	}
	state, err := plan.ParseState(secret.Name, secret.Data[Key])
	return state, secret, err
}

// ConfirmReadyToMove returns nil if the control plane with this UID has saved that its tenant is stopped and backed up.
func ConfirmReadyToMove(ctx context.Context, set owned.Set, plane types.UID) error {
	state, _, err := Read(ctx, set)
	if err == nil && !state.IsReadyToMove(plane) {
		return report.Waiting("WaitingForControlPlane", "waiting for the control plane to say whether it is ready to move")
	}
	return err
}

// MemoryBounds returns what decides a tenant's memory limits. The cache will do, since a change of the state brings another pass.
func MemoryBounds(
	ctx context.Context, set owned.Set, plane *controlplanev1.NestedControlPlane, ceiling int64,
) (workload.MemoryBounds, error) {
	secret, state := &corev1.Secret{ObjectMeta: set.Meta(etcd.StateSecret(set.Cluster))}, plan.State{DefaultQuota: workload.DefaultDataSize}
	found, err := set.Host.Find(ctx, secret)
	if found {
		state, err = plan.ParseState(secret.Name, secret.Data[Key])
	}
	return plan.MemoryBounds(state, plane, ceiling), err
}
