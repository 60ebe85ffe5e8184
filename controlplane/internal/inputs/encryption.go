package inputs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/apiconfig"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// requireKeysInUse refuses an EncryptionConfiguration that drops the key for writing, or a key that stored data
// needs. The last copy may be the only place that still has it.
func requireKeysInUse(ctx context.Context, set owned.Set, state plan.State, last, next []byte) error {
	dropped := apiconfig.DroppedKeys(last, next)
	hasData := state.Etcd.HasServed && !state.AwaitsFirstBackup()
	if len(dropped) == 0 || !hasData || len(last) == 0 && state.Versions.Started == "" {
		return nil
	}
	if i := slices.IndexFunc(dropped, func(key apiconfig.DroppedKey) bool { return key.Writes }); i >= 0 {
		return fmt.Errorf("it lacks the key %q, with which the API server writes; keep that key, after the new one", dropped[i].Name)
	}
	for _, key := range dropped {
		switch object, err := findStored(ctx, set, key); {
		case err != nil:
			return fmt.Errorf("it lacks the key %q, and stored data may need that: %w", key.Name, err)
		case object != "":
			return fmt.Errorf("it lacks the key %q, which %s still needs; keep that key until each such object has been written again",
				key.Name, object)
		}
	}
	return nil
}

// findStored names an object that needs a dropped key, once no API server can write another.
func findStored(ctx context.Context, set owned.Set, key apiconfig.DroppedKey) (string, error) {
	servers := &appsv1.Deployment{ObjectMeta: set.Meta(set.Cluster.ObjectName(tenant.APIServer))}
	if found, err := set.Uncached().Load(ctx, servers); !found || *servers.Spec.Replicas == 0 || !workload.RolledOut(servers) {
		return "", errors.Join(err, errors.New("the API servers do not all run with the last file yet"))
	}
	connection, err := etcd.Connect(ctx, set, etcd.ClientAddress(set.Cluster))
	if err != nil {
		return "", err
	}
	defer connection.Close()
	return connection.Find(ctx, key.IsNeededBy)
}
