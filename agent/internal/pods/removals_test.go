package pods

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"nestling.example/nestling/tenant"
)

func TestAPodWithoutAHostNamespaceGoesOnlyIfItWasDeletedAndCannotStart(t *testing.T) {
	for _, c := range []struct {
		pod           string
		refused, want bool
	}{
		{"deleted=30", true, true},
		{"deleted=30", false, false},
		{"", true, false},
		{"deleted=30 running", true, false},
	} {
		if got := mayRemoveUnserved(podThat(t, c.pod), c.refused); got != c.want {
			t.Errorf("a pod that is %q, in a namespace that is refused (%t): got %t", c.pod, c.refused, got)
		}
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
