package certs

import (
	"context"
	"crypto/x509"
	"errors"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
)

var keyNames = []Name{ClusterCA, EtcdCA, FrontProxyCA, SigningKey}

// Keys are the pairs that are made once, and so belong in a backup.
type Keys map[Name]KeyPair

// KeyPair is a certificate or public key with its private key, as PEM.
type KeyPair struct {
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

// KeyFiles returns the Files of the other pairs and of the Keys.
func KeyFiles(cluster tenant.Cluster, others ...Name) []corev1.VolumeProjection {
	return Files(cluster, slices.Concat(others, keyNames)...)
}

// ReadKeys reads the Keys in a pod that has the KeyFiles under root.
func ReadKeys(root string) (Keys, error) {
	keys := Keys{}
	for _, name := range keyNames {
		certPEM, certErr := os.ReadFile(root + name.CertPath())
		keyPEM, keyErr := os.ReadFile(root + name.KeyPath())
		if err := errors.Join(certErr, keyErr); err != nil {
			return nil, err
		}
		keys[name] = KeyPair{certPEM, keyPEM}
	}
	return keys, nil
}

// KeySecrets returns the Secrets of the Keys, with only their names.
func KeySecrets(set owned.Set) (secrets []client.Object) {
	for _, name := range keyNames {
		secrets = append(secrets, &corev1.Secret{ObjectMeta: set.Meta(name.Secret(set.Cluster))})
	}
	return secrets
}

// HasAuthorities reports whether CreateAuthorities would have nothing to make.
func HasAuthorities(ctx context.Context, set owned.Set) (bool, error) {
	for _, name := range keyNames {
		if found, err := hasKey(ctx, set, name); !found || err != nil {
			return false, err
		}
	}
	return true, nil
}

func hasKey(ctx context.Context, set owned.Set, name Name) (bool, error) {
	secret := &corev1.Secret{ObjectMeta: set.Meta(name.Secret(set.Cluster))}
	found, err := set.Host.Find(ctx, secret)
	if found && set.Cluster.ID().Owns(secret) {
		_, err = set.Load(ctx, secret) // An earlier cluster of this name must not hand down its keys.
	}
	return found, err
}

// CreateAuthorities makes the CAs and the token signing key that do not exist, from a backup's keys if it is
// given them. New keys are only for a tenant that has never run: they would lock out all that the old ones signed.
func CreateAuthorities(
	ctx context.Context, set owned.Set, rotationRequests map[Name]string, signing x509.PublicKeyAlgorithm, restored Keys,
) error {
	for _, name := range keyNames {
		secret := &corev1.Secret{ObjectMeta: set.Meta(name.Secret(set.Cluster))}
		found, err := hasKey(ctx, set, name)
		if err != nil {
			return err
		}
		if found {
			continue
		}
		pair := restored[name]
		if restored == nil {
			if name == SigningKey {
				pair.Certificate, pair.Key, err = pki.NewSigningKey(signing)
			} else {
				pair.Certificate, pair.Key, err = generate(set.Cluster, name)
			}
			if err != nil {
				return err
			}
			if request := rotationRequests[name]; request != "" {
				noteRequest(secret, request) // A new key has answered it.
			}
		} else if name == SigningKey {
			pair.Certificate = firstBlocks(pair.Certificate, 1) // The backup may be from the middle of a rotation.
		}
		secret.Type, secret.Data = clusterv1.ClusterSecretType, pairData(pair.Certificate, pair.Key)
		if err := set.Lasting().Save(ctx, secret); err != nil {
			return err
		}
	}
	return nil
}
