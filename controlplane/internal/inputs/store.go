package inputs

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/internal/clusters"
)

// storeFile returns the input that tells a Job all that it needs to use a store.
func (r reader) storeFile(spec controlplanev1.BackupStore) func(context.Context) ([]byte, error) {
	return func(ctx context.Context) ([]byte, error) {
		store, err := r.bucketOf(ctx, spec.S3)
		if err != nil {
			return nil, err
		}
		ref := spec.PassphraseSecretKeyRef
		keys, err := r.values(ctx, ref.Name, &corev1.Secret{})
		if err != nil {
			return nil, err
		}
		store.Key = trimmed(keys[ref.Key])
		if len(store.Key) < backup.MinKeyLength || !utf8.ValidString(store.Key) {
			return nil, fmt.Errorf("%q in the Secret %q must be text of at least %d characters; make it with `openssl rand -base64 32`",
				ref.Key, ref.Name, backup.MinKeyLength)
		}
		return json.Marshal(store)
	}
}

func (r reader) bucketOf(ctx context.Context, spec controlplanev1.S3) (store backup.Store, err error) {
	var access map[string][]byte
	if name := spec.CredentialsSecretRef.Name; name != "" {
		access, err = r.values(ctx, name, &corev1.Secret{})
		if err != nil {
			return store, err
		}
	}
	store = backup.Store{Endpoint: spec.Endpoint, Region: spec.Region, Bucket: spec.Bucket, Prefix: spec.Prefix, CA: access["ca.crt"]}
	if ref := spec.ServiceAccountRef; ref != nil {
		var account corev1.ServiceAccount
		store.ServiceAccount = ref.Name
		if err := r.live.Get(ctx, client.ObjectKey{Namespace: r.cluster.Namespace, Name: ref.Name}, &account); err != nil {
			return store, err
		}
		return store, clusters.RequireReleased("ServiceAccount", &account, r.cluster)
	}
	store.AccessKeyID, store.SecretAccessKey = trimmed(access["AWS_ACCESS_KEY_ID"]), trimmed(access["AWS_SECRET_ACCESS_KEY"])
	if store.AccessKeyID == "" || store.SecretAccessKey == "" {
		return store, fmt.Errorf("the Secret %q needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", spec.CredentialsSecretRef.Name)
	}
	return store, nil
}

// trimmed leaves out what editors and shells add to a file, since the same key must still open the backup.
func trimmed(value []byte) string {
	return strings.TrimSpace(strings.TrimPrefix(string(value), "\ufeff"))
}
