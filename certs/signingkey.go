package certs

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
)

// signingWithNew is a step that only this key's rotation has. Until it is over, a fresh token may still be the old key's.
const signingWithNew = "SigningWithNew"

// tokenPickUp lets pods see their new tokens. client-go reads its file once a minute.
const tokenPickUp = 90 * time.Second

// TokenKey is the key that signs a tenant's service account tokens. Its tls.crt lists the public keys
// that the API server accepts, the signing one first.
type TokenKey struct{ secret *corev1.Secret }

// LoadTokenKey reads it, and reports if it is lost.
func LoadTokenKey(ctx context.Context, set owned.Set) (TokenKey, error) {
	secret, err := findKeys(ctx, set, SigningKey)
	return TokenKey{secret}, err
}

// Accepted returns the public keys whose tokens are valid, as PEM.
func (k TokenKey) Accepted() string { return string(k.secret.Data[corev1.TLSCertKey]) }

// Signer returns the one that signs.
func (k TokenKey) Signer() string { return string(firstBlocks(k.secret.Data[corev1.TLSCertKey], 1)) }

// AcceptsAllOf reports whether every token that a backup's cluster accepted is valid under this key.
func (k TokenKey) AcceptsAllOf(keys Keys) bool {
	return strings.Contains(k.Accepted(), string(keys[SigningKey].Certificate))
}

// TokensFrom returns the Unix time since which a rotated key signs every token, or zero. Older tokens are to be replaced.
func TokensFrom(ctx context.Context, set owned.Set) (int64, error) {
	var secret corev1.Secret
	err := set.Host.Get(ctx, client.ObjectKey{Namespace: set.Cluster.Namespace, Name: SigningKey.Secret(set.Cluster)}, &secret)
	return tenant.TokensFrom(&secret), client.IgnoreNotFound(err)
}

// Rotate takes the next step towards a new signing key, as Authorities.Rotate does for the cluster CA.
func (k TokenKey) Rotate(
	ctx context.Context, set owned.Set, request string, algorithm x509.PublicKeyAlgorithm, settled func() error,
) error {
	now := set.Host.Clock.Now()
	isReady := func() error {
		if err := settled(); err != nil {
			return err
		}
		return k.awaitPickUp(now)
	}
	return rotate(ctx, set, k.secret, request, isReady, func(secret *corev1.Secret) (string, error) {
		return advanceKey(secret, request, algorithm, now)
	})
}

func (k TokenKey) awaitPickUp(now time.Time) error {
	until := time.Unix(tenant.TokensFrom(k.secret), 0).Add(tokenPickUp)
	if k.secret.Annotations[stepAnnotation] == reissuing && now.Before(until) {
		return fmt.Errorf("pods have until %s to read their new tokens", until.UTC().Format(time.RFC3339))
	}
	return nil
}

// advanceKey changes the key's Secret for the next step, and returns that step.
func advanceKey(secret *corev1.Secret, request string, algorithm x509.PublicKeyAlgorithm, now time.Time) (step string, err error) {
	data := secret.Data
	signer := firstBlocks(data[corev1.TLSCertKey], 1)
	switch secret.Annotations[stepAnnotation] {
	case "":
		step = trustingBoth
		noteRequest(secret, request)
		data[nextCertKey], data[nextKeyKey], err = pki.NewSigningKey(algorithm)
		data[corev1.TLSCertKey] = slices.Concat(signer, data[nextCertKey])
	case trustingBoth:
		step = signingWithNew
		data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey] = slices.Concat(data[nextCertKey], signer), data[nextKeyKey]
		delete(data, nextCertKey)
		delete(data, nextKeyKey)
	case signingWithNew:
		step = reissuing
		tenant.NoteTokensFrom(&secret.ObjectMeta, now.Unix())
	case reissuing:
		step = droppingOld
		data[corev1.TLSCertKey] = signer
	}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, stepAnnotation, step)
	return step, err
}
