package dedicated

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func tokenSource(token, expiration string) corev1.Secret {
	return corev1.Secret{Data: map[string][]byte{"token": []byte(token), "expiration": []byte(expiration)}}
}

func TestAChosenJoinTokenAlwaysEnds(t *testing.T) {
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		expiration string
		age        time.Duration
		want       string
	}{
		{"", 0, "2030-01-02T00:00:00Z"},
		{"", 23 * time.Hour, "2030-01-02T00:00:00Z"},
		{"", 25 * time.Hour, "the token has expired at 2030-01-02T00:00:00Z"},
		{"2031-01-01T01:00:00+01:00\n", 25 * time.Hour, "2031-01-01T00:00:00Z"},
		{"2029-01-01T00:00:00Z", 0, "the token has expired at 2029-01-01T00:00:00Z"},
		{"0001-01-01T00:00:00Z", 0, "the token has expired at 0001-01-01T00:00:00Z"},
		{"never", 0, `its key "expiration" must be a time such as 2030-01-31T12:00:00Z`},
	} {
		var got string
		if token, err := tokenIn(tokenSource("abcdef.0123456789abcdef", c.expiration), start, start.Add(c.age)); err != nil {
			got, _, _ = strings.Cut(err.Error(), ";")
		} else {
			got = string(token.Data["expiration"])
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOnlyTheWantedJoinTokenStays(t *testing.T) {
	token := func(value, expiration string) *corev1.Secret {
		secret, err := tokenIn(tokenSource(value, expiration), time.Unix(1e9, 0), time.Unix(1e9, 0))
		if err != nil {
			t.Fatal(err)
		}
		return secret
	}
	const first = "abcdef.0123456789abcdef"
	for name, c := range map[string]struct {
		wanted    *corev1.Secret
		withdrawn int
	}{
		"the same":       {token(first, ""), 0},
		"none":           {nil, 1},
		"another":        {token("ghijkl.0123456789abcdef", ""), 1},
		"another secret": {token("abcdef.fedcba9876543210", ""), 1},
		"another end":    {token(first, "2030-01-01T00:00:00Z"), 1},
	} {
		if got := withdrawnTokens([]corev1.Secret{*token(first, "")}, c.wanted); len(got) != c.withdrawn {
			t.Errorf("%s: %d are withdrawn", name, len(got))
		}
	}
}
