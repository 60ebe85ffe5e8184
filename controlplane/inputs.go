package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/controlplane/internal/apiconfig"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
)

// The keys of the Secret that holds a checked copy of all that a spec refers to. Pods mount the copy, so
// a source that is broken, deleted or left behind by a move takes nothing down.
const (
	authenticationInput = "authentication.json"
	auditInput          = "audit.json"
	encryptionInput     = "encryption.json"
	backupInput         = "backup.json"
	restoreInput        = "restore.json"
)

// The sources are not in the manager's cache.
const recheckInputs = 30 * time.Second

func (c *controlPlane) inputsName() string { return c.Cluster.Name + "-inputs" }

// inputs are the copies, by key.
type inputs struct {
	copies map[string][]byte
	// wanted has each key that the spec refers to, and problem is the first source's that cannot be used.
	wanted  []string
	problem error
}

// require returns nil if each of these that the spec refers to has a copy.
func (i inputs) require(keys ...string) error {
	for _, key := range keys {
		if slices.Contains(i.wanted, key) && i.copies[key] == nil {
			return i.problem
		}
	}
	return nil
}

func (i inputs) requireStore(key string) error {
	if !slices.Contains(i.wanted, key) {
		return plan.ErrNoBackupStore
	}
	return i.require(key)
}

func (i inputs) store(key string) (store backup.Store) {
	_ = json.Unmarshal(i.copies[key], &store) // It is the manager's own copy.
	return store
}

// restoreStore returns the key of the store that a restore reads.
func restoreStore(state plan.State) string {
	if state.Restore.IsAtCreation() {
		return restoreInput
	}
	return backupInput
}

type source struct {
	key, field string
	read       func(context.Context) ([]byte, error)
}

func (c *controlPlane) sources(state plan.State) (sources []source) {
	add := func(key, field string, read func(context.Context) ([]byte, error)) {
		sources = append(sources, source{key, field, read})
	}
	server := c.settings.APIServer
	if from := server.Authentication; from != nil {
		read := c.configFile(from.ConfigMapKeyRef, &corev1.ConfigMap{}, apiconfig.Authentication)
		add(authenticationInput, "spec.apiServer.authentication", read)
	}
	if from := server.Audit; from != nil {
		add(auditInput, "spec.apiServer.audit", c.configFile(from.ConfigMapKeyRef, &corev1.ConfigMap{}, apiconfig.Audit))
	}
	if from := server.Encryption; from != nil {
		add(encryptionInput, "spec.apiServer.encryption", c.configFile(from.SecretKeyRef, &corev1.Secret{}, apiconfig.Encryption))
	}
	if to := c.settings.Backup; to != nil {
		add(backupInput, "spec.backup", c.storeFile(to.BackupStore))
	}
	if from := c.plane.Spec.RestoreFrom; from != nil && state.Restore.IsAtCreation() {
		add(restoreInput, "spec.restoreFrom", c.storeFile(from.BackupStore))
	}
	return sources
}

// copyInputs fails only if the copies cannot be read or saved. A source that cannot be used is a problem in the result.
func (c *controlPlane) copyInputs(ctx context.Context, pass *report.Pass, state plan.State) (inputs, error) {
	sources, saved := c.sources(state), &corev1.Secret{ObjectMeta: c.Meta(c.inputsName())}
	if len(sources) == 0 && apierrors.IsNotFound(c.Host.Get(ctx, client.ObjectKeyFromObject(saved), saved)) {
		return inputs{}, nil
	}
	// A stale copy could lack a key that is in use.
	if _, err := c.Uncached().Load(ctx, saved); err != nil {
		return inputs{}, err
	}
	result := inputs{copies: map[string][]byte{}}
	for _, source := range sources {
		pass.RequeueAt(time.Now().Add(recheckInputs))
		content, err := source.read(ctx)
		if err == nil && source.key == encryptionInput {
			err = c.requireKeysInUse(ctx, state, saved.Data[source.key], content)
		}
		result.add(source, content, saved.Data[source.key], err)
	}
	// Admission cannot see this in a NestedControlPlane that was deleted and made again.
	if last := saved.Data[encryptionInput]; len(last) > 0 && c.settings.APIServer.Encryption == nil && state.Versions.Started != "" {
		missing := errors.New("it is missing, although the stored data is encrypted; set it again")
		result.add(source{key: encryptionInput, field: "spec.apiServer.encryption"}, nil, last, missing)
	}
	copies := &corev1.Secret{ObjectMeta: c.Meta(saved.Name), Type: clusterv1.ClusterSecretType, Data: maps.Clone(result.copies)}
	return result, c.Lasting().Apply(ctx, copies)
}

// add takes a source's content, or the last good copy if there was an error.
func (i *inputs) add(from source, content, last []byte, err error) {
	i.wanted = append(i.wanted, from.key)
	if err != nil && len(last) > 0 {
		err = fmt.Errorf("%w; the last good copy is in use", err)
	}
	if err != nil {
		content, i.problem = last, cmp.Or(i.problem, report.Waiting(controlplanev1.InputUnusableReason, "%s: %v", from.field, err))
	}
	if len(content) > 0 {
		i.copies[from.key] = content
	}
}

// values reads a ConfigMap, or a Secret whose owner has released it: the spec's author need not be able to read it.
func (c *controlPlane) values(ctx context.Context, name string, into client.Object) (map[string][]byte, error) {
	if err := c.Host.Live.Get(ctx, client.ObjectKey{Namespace: c.Cluster.Namespace, Name: name}, into); err != nil {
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
	if err := clusters.RequireReleased("Secret", into, c.Cluster); err != nil {
		return nil, err
	}
	return into.(*corev1.Secret).Data, nil
}

func (c *controlPlane) configFile(
	ref meta.KeyReference, kind client.Object, check func(source string, text []byte) ([]byte, error),
) func(context.Context) ([]byte, error) {
	return func(ctx context.Context) ([]byte, error) {
		values, err := c.values(ctx, ref.Name, kind)
		if _, has := values[ref.Key]; err == nil && !has {
			err = fmt.Errorf("%q has no key %q", ref.Name, ref.Key)
		}
		if err != nil {
			return nil, err
		}
		return check(ref.Name+"/"+ref.Key, values[ref.Key])
	}
}
