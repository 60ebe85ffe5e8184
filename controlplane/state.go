package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/controlplane/etcd"
)

// state is what must be remembered about a control plane. It is a Secret because backup tools and
// clusterctl move carry no status. That it exists at all says that the tenant's CAs were made.
type state struct {
	*corev1.Secret
}

const etcdVolumeKey = "etcd-volume-uid"

func (s *scope) loadState(ctx context.Context) (found bool, err error) {
	s.state = state{&corev1.Secret{ObjectMeta: s.Meta(etcd.StateSecret(s.Cluster)), Type: clusterv1.ClusterSecretType}}
	return s.Load(ctx, s.state.Secret)
}

func (s state) get(key string) string { return string(s.Data[key]) }

// remember saves values that the state does not hold yet.
func (s *scope) remember(ctx context.Context, values map[string]string) error {
	changed := false
	for key, value := range values {
		if s.state.get(key) != value {
			if s.state.Data == nil {
				s.state.Data = map[string][]byte{}
			}
			s.state.Data[key], changed = []byte(value), true
		}
	}
	if !changed {
		return nil
	}
	return s.Save(ctx, s.state.Secret)
}
