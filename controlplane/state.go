package controlplane

import (
	"context"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/controlplane/statesecret"
	"nestling.example/nestling/internal/fence"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/tenant"
)

// savedState is the state with the Secret that keeps it, because backup tools and clusterctl move carry no status.
// Once that Secret exists, the tenant must get no new keys.
type savedState struct {
	secret *corev1.Secret
	state  plan.State
}

// loadState takes charge of the keys and volumes, and reads the state or begins one.
func (c *controlPlane) loadState(ctx context.Context) (savedState, error) {
	if err := c.Apply(ctx, fence.Closed(c.Cluster)); err != nil {
		return savedState{}, err
	}
	if err := c.whyRetained(ctx); err != nil {
		return savedState{}, err
	}
	if err := c.Edit(ctx, owned.AdoptLasting, append(c.lastingSecrets(), c.claims()...)...); err != nil {
		return savedState{}, err
	}
	if err := c.Edit(ctx, owned.Keep, c.lastingSecrets()...); err != nil {
		return savedState{}, err
	}
	state, secret, err := statesecret.Read(ctx, c.Set)
	if err == nil && secret.UID == "" {
		state, err = c.beginState(ctx)
	}
	return savedState{secret, state}, err
}

// beginState gives a new tenant its keys, which must be there before its state is.
func (c *controlPlane) beginState(ctx context.Context) (plan.State, error) {
	left, err := c.findEtcd(ctx)
	if err != nil {
		return plan.State{}, err
	}
	state := plan.NewState(c.Cluster, c.plane, left)
	isNew := state.Restore != nil || !state.Etcd.HasServed
	// Admission cannot count those that are made at the same time.
	if err := c.policy.WhyTooMany(ctx, c.Host.Live, c.plane, &controlplanev1.NestedControlPlaneList{}); err != nil && isNew {
		return plan.State{}, err
	}
	if state.Restore != nil {
		return state, nil
	}
	if isNew {
		if err := certs.CreateAuthorities(ctx, c.Set, c.rotationRequests(), c.signingAlgorithm(), nil); err != nil {
			return state, err
		}
	}
	authorities, err := certs.LoadAuthorities(ctx, c.Set)
	if err == nil && isNew {
		err = authorities.RequireSeparate()
	}
	return state, err
}

// findEtcd is for a control plane without a state. If the state was lost, the StatefulSet still has etcd's version, and
// a claim shows that the tenant has run.
func (c *controlPlane) findEtcd(ctx context.Context) (plan.EtcdState, error) {
	left := plan.EtcdState{Version: version.Nearest(c.plane.Spec.Version).Etcd}
	members := &appsv1.StatefulSet{ObjectMeta: c.Meta(c.Cluster.ObjectName(tenant.Etcd))}
	if found, err := c.Load(ctx, members); err != nil {
		return left, err
	} else if found {
		left.Version = etcd.VersionOf(members.Spec.Template.ObjectMeta)
	}
	for ordinal, claim := range c.claims() {
		if found, err := c.Load(ctx, claim); err != nil {
			return left, err
		} else if found {
			left.Pods, left.HasServed = int32(ordinal+1), true
		}
	}
	return left, nil
}

// saveState is the one place that writes the state. With it go the values that etcd's pods read.
func (c *controlPlane) saveState(ctx context.Context, saved savedState, next plan.State) error {
	content, err := json.Marshal(next)
	if err != nil {
		return err
	}
	clusterState, peers := etcd.NewCluster, etcd.Peers(c.Cluster, 0)
	if next.Etcd.HasServed || string(saved.secret.Data[etcd.ClusterStateKey]) == etcd.ExistingCluster {
		clusterState = etcd.ExistingCluster
	}
	if joining := next.Etcd.JoiningAmong; len(joining) > 0 {
		peers = etcd.Peers(c.Cluster, joining...)
	}
	secret := saved.secret.DeepCopy()
	secret.Data = map[string][]byte{statesecret.Key: content, etcd.ClusterStateKey: []byte(clusterState), etcd.PeersKey: []byte(peers)}
	delete(secret.Annotations, plan.BlockMoveAnnotation) // The NestedControlPlane has it.
	if !equality.Semantic.DeepEqual(secret, saved.secret) {
		if err := c.Lasting().Save(ctx, secret); err != nil {
			return err
		}
	}
	for _, change := range plan.Changes(saved.state, next) {
		c.Host.Reporter.Record(ctx, c.plane, change)
	}
	// clusterctl move runs no finalizer. It deletes the state, and the volumes are in the move's backup.
	if next.IsReadyToMove(c.plane.UID) {
		return c.Edit(ctx, owned.SetOwner(secret), c.claims()...)
	}
	return c.Edit(ctx, owned.Keep, c.claims()...)
}

// lastingSecrets are those without which the volumes are of no use.
func (c *controlPlane) lastingSecrets() []client.Object {
	return append(certs.KeySecrets(c.Set),
		&corev1.Secret{ObjectMeta: c.Meta(etcd.StateSecret(c.Cluster))}, &corev1.Secret{ObjectMeta: c.Meta(inputs.SecretName(c.Cluster))})
}

func (c *controlPlane) claims() (claims []client.Object) {
	for ordinal := range etcd.MaxMembers {
		claims = append(claims, c.claim(ordinal))
	}
	return claims
}

// whyRetained returns an error while an earlier cluster of this name has left data that is not handed to this one.
func (c *controlPlane) whyRetained(ctx context.Context) error {
	for i, left := range append(c.claims(), c.lastingSecrets()...) {
		switch exists := c.Host.Get(ctx, client.ObjectKeyFromObject(left), left) == nil; {
		case exists && owned.IsRetained(left):
			return report.Waiting("VolumeRetained", "an earlier cluster of this name has left its data; to go on with it, "+
				"remove the annotation %s from the PersistentVolumeClaim %q, or else delete the claims and Secrets that have it",
				owned.RetainedAnnotation, c.claims()[0].GetName())
		case exists && i == 0:
			return nil
		}
	}
	return nil
}
