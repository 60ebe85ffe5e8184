package certs

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/pki"
)

const defaultLifetime = 90 * 24 * time.Hour

// Issued holds the certificates that Ensure found or made.
type Issued struct {
	Pairs map[Name]pki.Pair
	// RenewAt is when Ensure next has work to do.
	RenewAt time.Time
}

// Ensure keeps a current certificate for each leaf in its Secret.
func (a Authorities) Ensure(ctx context.Context, set owned.Set, settings controlplanev1.Certificates, leaves ...Leaf) (Issued, error) {
	lifetime := defaultLifetime
	if settings.DurationSeconds > 0 {
		lifetime = time.Duration(settings.DurationSeconds) * time.Second
	}
	issued := Issued{Pairs: map[Name]pki.Pair{}}
	for _, leaf := range leaves {
		pair, err := a.ensureBuiltin(ctx, set, leaf, lifetime)
		if err != nil {
			return Issued{}, err
		}
		issued.Pairs[leaf.name] = pair
		if due := renewalTime(pair, lifetime); issued.RenewAt.IsZero() || due.Before(issued.RenewAt) {
			issued.RenewAt = due
		}
	}
	return issued, nil
}

func (a Authorities) ensureBuiltin(ctx context.Context, set owned.Set, leaf Leaf, lifetime time.Duration) (pki.Pair, error) {
	secret := &corev1.Secret{ObjectMeta: set.Meta(leaf.name.Secret(set.Cluster)), Type: corev1.SecretTypeTLS}
	if _, err := set.Load(ctx, secret); err != nil {
		return pki.Pair{}, err
	}
	signer, now := a[leaf.authority].Pair, time.Now()
	if pair, err := parse(secret); err == nil && pair.Fulfils(leaf.request, signer) && now.Before(renewalTime(pair, lifetime)) {
		return pair, nil
	}
	pair, err := signer.Issue(leaf.request, now, lifetime)
	if err != nil {
		return pki.Pair{}, err
	}
	secret.Data = pairData(pair.CertPEM, pair.KeyPEM)
	return pair, set.Save(ctx, secret)
}

// renewalTime is two thirds into the certificate's lifetime, or into the wanted one if that is shorter.
func renewalTime(pair pki.Pair, wanted time.Duration) time.Time {
	issued := pair.Certificate.NotBefore.Add(pki.Backdating)
	return issued.Add(min(wanted, pair.Certificate.NotAfter.Sub(issued)) / 3 * 2)
}
