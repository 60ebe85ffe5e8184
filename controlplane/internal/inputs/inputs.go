// Package inputs keeps a checked copy of all that a control plane's spec refers to, in one Secret. Pods mount the copy, so
// a source that is broken, deleted or left behind by a move takes nothing down.
package inputs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// The keys of that Secret.
const (
	Authentication = "authentication.json"
	Audit          = "audit.json"
	Encryption     = "encryption.json"
	Backup         = "backup.json"
	Restore        = "restore.json"
)

// SecretName names a cluster's Secret with the copies.
func SecretName(cluster tenant.Cluster) string { return cluster.Name + "-inputs" }

// RestoreKey returns the key of the store that a restore reads.
func RestoreKey(state plan.State) string {
	if state.Restore.IsAtCreation() {
		return Restore
	}
	return Backup
}

// Copies are what the Secret holds.
type Copies struct {
	// Files go by key.
	Files map[string][]byte
	// Wanted has each key that the spec refers to.
	Wanted []string
	// Problem is that of the first source that cannot be used.
	Problem error
}

// Require returns nil if each of these keys has a copy, or is not wanted.
func (c Copies) Require(keys ...string) error {
	for _, key := range keys {
		if slices.Contains(c.Wanted, key) && c.Files[key] == nil {
			return c.Problem
		}
	}
	return nil
}

// RequireStore returns nil if the spec has a store under this key, and that has a copy.
func (c Copies) RequireStore(key string) error {
	if !slices.Contains(c.Wanted, key) {
		return plan.ErrNoBackupStore
	}
	return c.Require(key)
}

// Store returns the copy of a store.
func (c Copies) Store(key string) (store backup.Store) {
	_ = json.Unmarshal(c.Files[key], &store) // It is the manager's own copy.
	return store
}

// Copy brings the Secret up to date. It fails only if that cannot be read or saved. A source that cannot be used is a
// Problem in the result.
func Copy(ctx context.Context, set owned.Set, spec controlplanev1.NestedControlPlaneSpec, state plan.State) (Copies, error) {
	sources := reader{set.Host.Live, set.Cluster}.sources(spec, state)
	saved := &corev1.Secret{ObjectMeta: set.Meta(SecretName(set.Cluster))}
	if len(sources) == 0 && apierrors.IsNotFound(set.Host.Get(ctx, client.ObjectKeyFromObject(saved), saved)) {
		return Copies{}, nil
	}
	// A stale copy could lack a key that is in use.
	if _, err := set.Uncached().Load(ctx, saved); err != nil {
		return Copies{}, err
	}
	copies := Copies{Files: map[string][]byte{}}
	for _, source := range sources {
		content, err := source.read(ctx)
		if err == nil && source.key == Encryption {
			err = requireKeysInUse(ctx, set, state, saved.Data[source.key], content)
		}
		copies.add(source, content, saved.Data[source.key], err)
	}
	// Admission cannot see this in a NestedControlPlane that was deleted and made again.
	if last := saved.Data[Encryption]; len(last) > 0 && spec.APIServer.Encryption == nil && state.Versions.Started != "" {
		missing := errors.New("it is missing, although the stored data is encrypted; set it again")
		copies.add(source{key: Encryption, field: "spec.apiServer.encryption"}, nil, last, missing)
	}
	wanted := &corev1.Secret{ObjectMeta: set.Meta(saved.Name), Type: clusterv1.ClusterSecretType, Data: maps.Clone(copies.Files)}
	return copies, set.Lasting().Apply(ctx, wanted)
}

// add takes a source's content, or the last good copy if there was an error.
func (c *Copies) add(from source, content, last []byte, err error) {
	c.Wanted = append(c.Wanted, from.key)
	if err != nil {
		content = last
	}
	if len(content) > 0 {
		c.Files[from.key] = content
	}
	if err == nil || c.Problem != nil {
		return
	}
	if len(last) > 0 {
		err = fmt.Errorf("%w; the last good copy is in use", err)
	}
	c.Problem = report.Waiting(controlplanev1.InputUnusableReason, "%s: %v", from.field, err)
}
