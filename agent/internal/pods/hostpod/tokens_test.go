package hostpod

import (
	"fmt"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/fixture"
)

func TestTokensAreRenewedAtHalfTheShortestLife(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	lasting := func(life time.Duration) *authenticationv1.TokenRequest {
		expires := metav1.NewTime(now.Add(life))
		return &authenticationv1.TokenRequest{Status: authenticationv1.TokenRequestStatus{ExpirationTimestamp: expires}}
	}
	for want, answers := range map[time.Duration][]*authenticationv1.TokenRequest{
		5 * time.Minute: {lasting(time.Hour), lasting(10 * time.Minute)},
		12 * time.Hour:  {lasting(1000 * time.Hour)},
	} {
		fixture.Same(t, "renewed after", RenewalTime(TokenSecret(dev, fixture.Pod(t, "{}"), answers, now)).Sub(now), want)
	}
}

func TestEachProjectionGetsTheTokenThatWasRequestedForIt(t *testing.T) {
	source := fixture.Pod(t, `volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: api}}]}},
		{name: b, projected: {sources: [{serviceAccountToken: {path: vault, audience: vault, expirationSeconds: 600}}]}}]`)
	requests := TokenRequests(source)
	fixture.Same(t, "the second request", &requests[1].Spec, fixture.Parse[authenticationv1.TokenRequestSpec](t,
		"{audiences: [vault], expirationSeconds: 600, boundObjectRef: {apiVersion: v1, kind: Pod, name: web, uid: uid-1}}"))
	for _, request := range requests {
		request.Status.Token = fmt.Sprint("for ", request.Spec.Audiences)
	}
	secret, files := TokenSecret(dev, source, requests, time.Time{}), map[string]string{}
	for _, projection := range projections(&translated(t, source, Surroundings{}).Spec) {
		fixture.Same(t, "the Secret", projection.Secret.Name, secret.Name)
		files[projection.Secret.Items[0].Path] = string(secret.Data[projection.Secret.Items[0].Key])
	}
	fixture.Same(t, "the files", files, map[string]string{"api": "for []", "vault": "for [vault]"})
}
