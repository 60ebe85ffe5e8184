package inputs

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/controlplane/internal/apiconfig"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/tenant"
)

// reader reads the sources in a cluster's namespace. They are not in the manager's cache.
type reader struct {
	live    client.Reader
	cluster tenant.Cluster
}

// source is what one field of the spec refers to.
type source struct {
	key, field string
	read       func(context.Context) ([]byte, error)
}

func (r reader) sources(spec controlplanev1.NestedControlPlaneSpec, state plan.State) (sources []source) {
	add := func(key, field string, read func(context.Context) ([]byte, error)) {
		sources = append(sources, source{key, field, read})
	}
	server := spec.APIServer
	if from := server.Authentication; from != nil {
		add(Authentication, "spec.apiServer.authentication",
			r.configFile(from.ConfigMapKeyRef, &corev1.ConfigMap{}, apiconfig.Authentication))
	}
	if from := server.Audit; from != nil {
		add(Audit, "spec.apiServer.audit", r.configFile(from.ConfigMapKeyRef, &corev1.ConfigMap{}, apiconfig.Audit))
	}
	if from := server.Encryption; from != nil {
		add(Encryption, "spec.apiServer.encryption", r.configFile(from.SecretKeyRef, &corev1.Secret{}, apiconfig.Encryption))
	}
	if to := spec.Backup; to != nil {
		add(Backup, "spec.backup", r.storeFile(to.BackupStore))
	}
	if from := spec.RestoreFrom; from != nil && state.Restore.IsAtCreation() {
		add(Restore, "spec.restoreFrom", r.storeFile(from.BackupStore))
	}
	return sources
}

// values reads a ConfigMap, or a Secret whose owner has released it: the spec's author need not be able to read it.
func (r reader) values(ctx context.Context, name string, into client.Object) (map[string][]byte, error) {
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: r.cluster.Namespace, Name: name}, into); err != nil {
		return nil, err
	}
	if configMap, ok := into.(*corev1.ConfigMap); ok {
		values := map[string][]byte{}
		for key, value := range configMap.Data {
			values[key] = []byte(value)
		}
		maps.Copy(values, configMap.BinaryData)
		return values, nil
	}
	if err := clusters.RequireReleased("Secret", into, r.cluster); err != nil {
		return nil, err
	}
	return into.(*corev1.Secret).Data, nil
}

func (r reader) configFile(
	ref meta.KeyReference, kind client.Object, check func(source string, text []byte) ([]byte, error),
) func(context.Context) ([]byte, error) {
	return func(ctx context.Context) ([]byte, error) {
		values, err := r.values(ctx, ref.Name, kind)
		if _, has := values[ref.Key]; err == nil && !has {
			err = fmt.Errorf("%q has no key %q", ref.Name, ref.Key)
		}
		if err != nil {
			return nil, err
		}
		return check(ref.Name+"/"+ref.Key, values[ref.Key])
	}
}
