package statesecret

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/workload"
)

// HasLostData reports whether a key, or so much of etcd's data, is gone that only a restore can bring the tenant back.
// It asks the host before it says yes, since the cache may only be behind.
func HasLostData(ctx context.Context, set owned.Set, plane *controlplanev1.NestedControlPlane) (bool, error) {
	if isLost, err := hasLostData(ctx, set.Host.Client, set, plane); !isLost || err != nil {
		return false, err
	}
	isLost, err := hasLostData(ctx, set.Host.Live, set, plane)
	return isLost && err == nil, err
}

func hasLostData(ctx context.Context, from client.Reader, set owned.Set, plane *controlplanev1.NestedControlPlane) (bool, error) {
	read := func(name string, into client.Object) error {
		return client.IgnoreNotFound(from.Get(ctx, client.ObjectKey{Namespace: set.Cluster.Namespace, Name: name}, into))
	}
	var secret corev1.Secret
	err := read(etcd.StateSecret(set.Cluster), &secret)
	// The keys are made before the state is.
	hasHadKeys := set.Cluster.ID().Owns(&secret) || ptr.Deref(plane.Status.Initialization.ControlPlaneInitialized, false)
	if err != nil || !hasHadKeys {
		return false, err
	}
	state, err := plan.ParseState(secret.Name, secret.Data[Key])
	if err != nil || state.Restore != nil || state.Move != nil {
		return false, err
	}
	for _, key := range certs.KeySecrets(set) {
		if err := from.Get(ctx, client.ObjectKeyFromObject(key), key); err != nil {
			return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
		}
	}
	seen := plan.Observed{Cluster: set.Cluster, Plane: plane}
	for ordinal := range state.Etcd.PodCount() {
		pod, claim := &corev1.Pod{}, &corev1.PersistentVolumeClaim{}
		err = errors.Join(err, read(etcd.PodName(set.Cluster, ordinal), pod), read(etcd.ClaimName(set.Cluster, ordinal), claim))
		seen.Members[ordinal] = plan.Member{Pod: pod.UID, Ready: workload.IsReady(pod), Claim: claim.UID}
	}
	return plan.HasLostVolumes(state, seen), err
}
