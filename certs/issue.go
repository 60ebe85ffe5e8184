package certs

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/pki"
)

const (
	defaultLifetime = 90 * 24 * time.Hour
	longestLifetime = 365 * 24 * time.Hour
	// A new file takes a kubelet up to a minute and a half to deliver, and client-go five more to notice.
	leastOverlap = 7 * time.Minute
	// shortestUse keeps a certificate from being renewed in a loop.
	shortestUse = 30 * time.Second
)

// validFrom returns the start of a new certificate. It is the real time, by which the certificate's peers check it.
func validFrom() time.Time { return time.Now() }

// schedule is how long a certificate lasts, and how long it is used.
type schedule struct {
	lifetime, renewBefore time.Duration
}

func scheduleOf(settings controlplanev1.Certificates, name Name) schedule {
	// The stock API server cuts every exec, attach and log stream when this one changes. It never leaves
	// that pod, so it is changed as seldom as can be.
	if name == KubeletClient {
		return schedule{longestLifetime, longestLifetime / 3}
	}
	lifetime := cmp.Or(time.Duration(settings.DurationSeconds)*time.Second, defaultLifetime)
	return schedule{lifetime, cmp.Or(time.Duration(settings.RenewBeforeSeconds)*time.Second, max(lifetime/3, leastOverlap))}
}

// renewalTime also follows a schedule that has changed since the certificate was issued.
func (s schedule) renewalTime(pair pki.Pair) time.Time {
	issued := pair.Certificate.NotBefore.Add(pki.Backdating)
	lifetime := pair.Certificate.NotAfter.Sub(issued)
	if lifetime < s.lifetime {
		return issued.Add(min(lifetime/3*2, s.lifetime-s.renewBefore))
	}
	return issued.Add(s.lifetime - s.renewBefore)
}

// Check finds settings that do not fit together. Those of cert-manager are among them, since its own
// webhook would refuse them only later.
func Check(path *field.Path, settings controlplanev1.Certificates) (problems field.ErrorList) {
	planned := scheduleOf(settings, APIServer)
	if settings.Issuer == controlplanev1.CertManagerIssuer && planned.lifetime < time.Hour {
		problems = append(problems, field.Invalid(path.Child("durationSeconds"), settings.DurationSeconds,
			"cert-manager needs at least 3600; to renew sooner, raise renewBeforeSeconds"))
	}
	if planned.lifetime-planned.renewBefore < shortestUse {
		problems = append(problems, field.Invalid(path.Child("renewBeforeSeconds"), settings.RenewBeforeSeconds,
			"must be at least 30 less than durationSeconds"))
	}
	return problems
}

// Issued holds the certificates that Ensure found or made.
type Issued struct {
	Pairs map[Name]pki.Pair
	// RecheckAt is when Ensure next has work to do.
	RecheckAt time.Time
}

// Ensure keeps a current certificate for each leaf in its Secret.
func (a Authorities) Ensure(ctx context.Context, set owned.Set, settings controlplanev1.Certificates, leaves ...Leaf) (Issued, error) {
	ensure := a.ensureBuiltin
	if settings.Issuer == controlplanev1.CertManagerIssuer {
		ensure = a.ensureWithCertManager
	}
	issued := Issued{Pairs: map[Name]pki.Pair{}}
	var problem error
	for _, leaf := range leaves {
		// One that is not ready must not keep the others from being asked for.
		pair, recheck, err := ensure(ctx, set, leaf, scheduleOf(settings, leaf.name))
		issued.Pairs[leaf.name] = pair
		if problem == nil {
			problem = err
		}
		if err == nil && (issued.RecheckAt.IsZero() || recheck.Before(issued.RecheckAt)) {
			issued.RecheckAt = recheck
		}
	}
	return issued, problem
}

func (a Authorities) ensureBuiltin(ctx context.Context, set owned.Set, leaf Leaf, planned schedule) (pki.Pair, time.Time, error) {
	secret := &corev1.Secret{ObjectMeta: set.Meta(leaf.name.Secret(set.Cluster)), Type: corev1.SecretTypeTLS}
	if _, err := set.Load(ctx, secret); err != nil {
		return pki.Pair{}, time.Time{}, err
	}
	signer, now := a[leaf.authority].Pair, set.Host.Clock.Now()
	if pair, err := parse(secret); err == nil && pair.Fulfils(leaf.request, signer) && now.Before(planned.renewalTime(pair)) {
		return pair, planned.renewalTime(pair), nil
	}
	pair, err := signer.Issue(leaf.request, validFrom(), planned.lifetime)
	if err != nil {
		return pki.Pair{}, time.Time{}, err
	}
	secret.Data = pairData(pair.CertPEM, pair.KeyPEM)
	return pair, planned.renewalTime(pair), set.Save(ctx, secret)
}

// Expiry returns when each CA and each of the issued certificates expires, and also those that are made elsewhere.
func (a Authorities) Expiry(ctx context.Context, set owned.Set, issued Issued) map[Name]time.Time {
	expiry := map[Name]time.Time{}
	for name, authority := range a {
		expiry[name] = authority.Certificate.NotAfter
	}
	for name, pair := range issued.Pairs {
		expiry[name] = pair.Certificate.NotAfter
	}
	for _, name := range []Name{Agent, External} {
		var secret corev1.Secret
		_ = set.Host.Get(ctx, client.ObjectKey{Namespace: set.Cluster.Namespace, Name: name.Secret(set.Cluster)}, &secret)
		if pair, err := parse(&secret); err == nil {
			expiry[name] = pair.Certificate.NotAfter
		}
	}
	return expiry
}
