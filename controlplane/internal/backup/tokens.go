package backup

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/server/options/encryptionconfig"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/client-go/kubernetes/scheme"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// Tokens says what a restore does with the tokens in a backup.
type Tokens struct {
	// Remove is for a cluster with another signing key. There the tokens would only give access to the original.
	Remove bool `json:"remove,omitempty"`
	// Grants, if set, has the restore leave out the access that has ended since the backup.
	Grants *Grants `json:"grants,omitempty"`
	// EncryptionEntry is where the StoreSecret has the API server's encryption file, if there is one.
	EncryptionEntry string `json:"encryptionKey,omitempty"`
}

const secretsPrefix = "/registry/secrets/"

func (t task) transformers(ctx context.Context) (encryptionconfig.StaticTransformers, error) {
	if t.Tokens.EncryptionEntry == "" {
		return nil, nil
	}
	config, err := encryptionconfig.LoadEncryptionConfig(ctx, path.Join(t.root, workload.FilesPath, encryptionFile), false, "")
	if err != nil {
		return nil, err
	}
	return config.Transformers, nil
}

// removeTokens changes the snapshot itself. An API server that had served it once would go on showing the
// tokens to whoever asked for an earlier resourceVersion.
func (t task) removeTokens(ctx context.Context) error {
	transformers, err := t.transformers(ctx)
	if err != nil {
		return err
	}
	atRest := transformers.TransformerForResource(corev1.Resource("secrets"))
	// Revisions come oldest first, so this ends up with the Secrets that cannot be read as they are now.
	unreadable := sets.New[string]()
	err = editSnapshot(t.root+snapshotPath, func(stored *mvccpb.KeyValue) (changed bool, err error) {
		name, isSecret := strings.CutPrefix(string(stored.Key), secretsPrefix)
		if !isSecret {
			return false, nil
		}
		unreadable.Delete(name)
		plain, _, readErr := atRest.TransformFromStorage(ctx, stored.Value, value.DefaultContext(stored.Key))
		switch isDeletion := len(stored.Value) == 0; {
		case isDeletion:
			return false, nil
		case readErr != nil:
			unreadable.Insert(name)
			return false, nil //nolint:nilerr // It matters only if no later revision replaces this one.
		}
		plain, err = withoutToken(plain)
		if plain == nil || err != nil {
			return false, err
		}
		stored.Value, err = atRest.TransformToStorage(ctx, plain, value.DefaultContext(stored.Key))
		return true, err
	})
	if err == nil && len(unreadable) > 0 {
		return fmt.Errorf("the Secret %s is stored with a key or provider that spec.apiServer.encryption lacks; "+
			"add all that the original has", sets.List(unreadable)[0])
	}
	return err
}

// withoutToken returns nil for a Secret in which neither Kubernetes nor Nestling keeps a token.
func withoutToken(encoded []byte) ([]byte, error) {
	var secret corev1.Secret
	if err := runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), encoded, &secret); err != nil {
		return nil, err
	}
	isToken := secret.Type == corev1.SecretTypeServiceAccountToken || secret.Type == corev1.SecretTypeBootstrapToken
	if !isToken && secret.Labels[tenant.ProviderLabel] == "" {
		return nil, nil
	}
	// Their controllers fill them again. An empty bootstrap token lets no machine join.
	secret.Data, secret.Immutable = nil, nil
	delete(secret.Annotations, corev1.LastAppliedConfigAnnotation)
	secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	return runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), &secret)
}

// editSnapshot offers every revision of every key for a change.
func editSnapshot(name string, edit func(*mvccpb.KeyValue) (changed bool, _ error)) error {
	return updateSnapshot(name, func(keys *bbolt.Bucket) error { return editKeys(keys, edit) })
}

// updateSnapshot changes the keys of a snapshot, which is a database followed by its SHA-256.
func updateSnapshot(name string, update func(keys *bbolt.Bucket) error) error {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := file.Truncate(info.Size() - sha256.Size); err != nil {
		return err
	}
	database, err := bbolt.Open(name, 0, nil)
	if err != nil {
		return err
	}
	editErr := database.Update(func(tx *bbolt.Tx) error { return update(tx.Bucket(keyBucket)) })
	if err := errors.Join(editErr, database.Close()); err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	_, err = file.Write(sum.Sum(nil))
	return err
}

func editKeys(keys *bbolt.Bucket, edit func(*mvccpb.KeyValue) (bool, error)) error {
	// A bucket must not change under its cursor.
	changes := map[string][]byte{}
	err := keys.ForEach(func(revision, encoded []byte) error {
		var stored mvccpb.KeyValue
		if err := proto.Unmarshal(encoded, &stored); err != nil {
			return err
		}
		changed, err := edit(&stored)
		if err != nil {
			return fmt.Errorf("%s: %w", stored.Key, err)
		}
		if changed {
			changes[string(revision)], err = proto.Marshal(&stored)
		}
		return err
	})
	for revision, encoded := range changes {
		err = errors.Join(err, keys.Put([]byte(revision), encoded))
	}
	return err
}
