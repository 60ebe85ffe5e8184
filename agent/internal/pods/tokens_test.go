package pods

import (
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/agent/internal/pods/hostpod"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

func TestTokensAreIssuedWhenTheyAreMissingDueOrNotThePods(t *testing.T) {
	issued, settings := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), fixture.Tenant()
	rotated, source := settings, fixture.Pod(t, "nodeName: a")
	rotated.TokensFrom = issued.Unix()
	earlier, answer := source.DeepCopy(), &authenticationv1.TokenRequest{}
	earlier.UID, answer.Status.ExpirationTimestamp = "earlier", metav1.NewTime(issued.Add(time.Hour))
	secretOf := func(pod *corev1.Pod) *corev1.Secret {
		return hostpod.TokenSecret(settings, pod, []*authenticationv1.TokenRequest{answer}, issued)
	}
	for name, c := range map[string]struct {
		settings    translate.Tenant
		cached      *corev1.Secret
		made        time.Time
		after, want time.Duration
	}{
		"never made":           {settings, nil, time.Time{}, 0, 0},
		"not in the cache yet": {settings, nil, issued, time.Second, cacheLag},
		"deleted on the host":  {settings, nil, issued, time.Minute, 0},
		"fresh":                {settings, secretOf(source), issued, 10 * time.Minute, 20 * time.Minute},
		"past half their life": {settings, secretOf(source), issued, 31 * time.Minute, 0},
		"an earlier pod's":     {settings, secretOf(earlier), issued, 0, 0},
		"without the node":     {settings, secretOf(fixture.Pod(t, "{}")), issued, 0, 0},
		"signed by an old key": {rotated, secretOf(source), issued, 0, 0},
	} {
		fixture.Same(t, name, untilDue(c.settings, source, c.cached, c.made, issued.Add(c.after)), c.want)
	}
}

func TestOnlyAnEarlierPodsTokensAreDeletedOrOverwritten(t *testing.T) {
	source := podThat(t, "")
	source.UID = "this"
	marked := func(id tenant.ID, pod types.UID) *corev1.Secret {
		secret := &corev1.Secret{}
		id.Mark(&secret.ObjectMeta, "web", pod)
		return secret
	}
	for name, c := range map[string]struct {
		secret *corev1.Secret
		want   tokensOwner
	}{
		"none":             {nil, noTokens},
		"its own":          {marked("dev", "this"), ownTokens},
		"an earlier pod's": {marked("dev", "earlier"), earlierTokens},
		"another tenant's": {marked("other", "this"), foreignTokens},
		"the host's":       {&corev1.Secret{}, foreignTokens},
	} {
		if got := whoseTokens("dev", c.secret, source); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}
