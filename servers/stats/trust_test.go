package stats

import (
	"strings"
	"testing"
	"time"

	"nestling.example/nestling/internal/pki"
)

func TestTheNewestPodsCAsAreTrustedTogether(t *testing.T) {
	var (
		bundle string
		all    []string
	)
	for range 2 * maxAuthorities {
		pair, err := pki.NewAuthority("stats", time.Now())
		if err != nil {
			t.Fatal(err)
		}
		authority := string(pair.CertPEM)
		bundle, all = withAuthority(bundle, authority), append([]string{authority}, all...)
		if bundle != strings.Join(all[:min(len(all), maxAuthorities)], "") {
			t.Fatalf("after %d pods, the bundle is %s", len(all), bundle)
		}
	}
}
