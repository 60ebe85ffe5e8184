package certs

import (
	"crypto"
	"crypto/x509"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

func verifies(chain, roots []byte) bool {
	_, err := must(cert.ParseCertsPEM(chain))[0].Verify(x509.VerifyOptions{
		Roots: must(cert.NewPoolFromBytes(roots)), Intermediates: must(cert.NewPoolFromBytes(chain)),
	})
	return err == nil
}

func TestAKeyIsReplacedOnlyOnANewRequestAndNeverTheUsersOwn(t *testing.T) {
	dev := tenant.Cluster{Namespace: "team", Name: "dev"}
	own, other := dev.ID(), tenant.NewID("team", "other")
	for name, c := range map[string]struct {
		mark                tenant.ID
		step, request, lost string
		unsettled, want     bool
		reason              string
	}{
		"no request":                    {mark: own},
		"the last request":              {mark: own, request: "2"},
		"one that Git brings back":      {mark: own, request: "1"},
		"no request, in a rollout":      {mark: own, unsettled: true},
		"a new request":                 {mark: own, request: "3", want: true},
		"a new request, in a rollout":   {mark: own, request: "3", unsettled: true, reason: "RotationPending"},
		"all trust the next key":        {mark: own, step: trustingBoth, request: "2", want: true},
		"not all trust the next key":    {mark: own, step: trustingBoth, request: "2", unsettled: true, reason: trustingBoth},
		"the next key is lost":          {mark: own, step: trustingBoth, request: "2", lost: nextKeyKey, reason: "NextKeyLost"},
		"the next certificate is lost":  {mark: own, step: trustingBoth, request: "2", lost: nextCertKey, reason: "NextKeyLost"},
		"the old key is still in use":   {mark: own, step: reissuing, request: "2", unsettled: true, reason: reissuing},
		"and a new request has come":    {mark: own, step: reissuing, request: "3", unsettled: true, reason: reissuing},
		"under way, and withdrawn":      {mark: own, step: reissuing, want: true},
		"the user's own, not asked for": {},
		"the user's own":                {request: "3", reason: "OwnCA"},
		"the user's own, put in midway": {step: trustingBoth, request: "2", reason: "OwnCA"},
		"another cluster's":             {mark: other, request: "3", reason: "OwnCA"},
	} {
		secret := &corev1.Secret{Data: map[string][]byte{nextCertKey: []byte("certificate"), nextKeyKey: []byte("key")}}
		delete(secret.Data, c.lost)
		noteRequest(secret, "1")
		noteRequest(secret, "2")
		secret.Labels, secret.Annotations[stepAnnotation] = map[string]string{tenant.Label: string(c.mark)}, c.step
		got, err := checkStep(dev, secret, c.request, func() error {
			if c.unsettled {
				return errors.New("a pod has the old files")
			}
			return nil
		})
		var reason string
		if err != nil {
			reason, _ = report.Explain(err)
		}
		if got != c.want || reason != c.reason {
			t.Errorf("%s: got %t, %q; want %t, %q", name, got, reason, c.want, c.reason)
		}
	}
}

func TestEachStepOfARotationWorksWithTheOneBefore(t *testing.T) {
	first := must(pki.NewAuthority("first", time.Now()))
	secret := &corev1.Secret{Data: pairData(first.CertPEM, first.KeyPEM)}
	state := func() (leaf pki.Pair, trust []byte) {
		signer := must(parse(secret))
		leaf = must(signer.Issue(pki.Request{Hosts: []string{"api.test"}}, time.Now(), time.Hour))
		return leaf, []byte(Authorities{ClusterCA: {signer, secret}}.Trust(ClusterCA))
	}
	firstLeaf, _ := state()
	for _, want := range slices.Repeat([]string{trustingBoth, reissuing, droppingOld, ""}, 2) {
		oldLeaf, oldTrust := state()
		if step := must(advance(secret, must(parse(secret)), tenant.Cluster{Name: "dev"}, "now")); step != want {
			t.Fatalf("got the step %q, want %q", step, want)
		}
		leaf, trust := state()
		if !verifies(oldLeaf.CertPEM, trust) || !verifies(leaf.CertPEM, oldTrust) {
			t.Errorf("%s: an old and a new pod do not trust each other", want)
		}
		if !verifies(slices.Concat(leaf.CertPEM, secret.Data[bridgesKey]), first.CertPEM) {
			t.Errorf("%s: a client that still has the first CA does not trust the server", want)
		}
		if want == droppingOld && verifies(firstLeaf.CertPEM, trust) {
			t.Error("the first CA is still trusted")
		}
	}
}

func TestEachStepOfAKeyRotationAcceptsTheTokensOfTheOneBefore(t *testing.T) {
	public, private, err := pki.NewSigningKey(x509.ECDSA)
	if err != nil {
		t.Fatal(err)
	}
	key := TokenKey{&corev1.Secret{Data: pairData(public, private)}}
	for _, want := range slices.Repeat([]string{trustingBoth, signingWithNew, reissuing, droppingOld, ""}, 2) {
		before := TokenKey{key.secret.DeepCopy()}
		if step := must(advanceKey(key.secret, "now", x509.RSA, time.Now())); step != want {
			t.Fatalf("got the step %q, want %q", step, want)
		}
		if !strings.Contains(key.Accepted(), before.Signer()) || !strings.Contains(before.Accepted(), key.Signer()) {
			t.Errorf("%s: an old and a new API server refuse each other's tokens", want)
		}
		signer := must(keyutil.ParsePrivateKeyPEM(key.secret.Data[corev1.TLSPrivateKeyKey])).(crypto.Signer)
		first := must(keyutil.ParsePublicKeysPEM([]byte(key.Signer())))[0]
		if !slices.Equal(must(x509.MarshalPKIXPublicKey(signer.Public())), must(x509.MarshalPKIXPublicKey(first))) {
			t.Errorf("%s: the first public key is not the private one's", want)
		}
		if waits := key.awaitPickUp(time.Now()) != nil; waits != (want == reissuing) {
			t.Errorf("%s: it waits for the pods: %t", want, waits)
		}
		if want == droppingOld && strings.Contains(key.Accepted(), string(public)) {
			t.Error("the first key is still accepted")
		}
	}
}
