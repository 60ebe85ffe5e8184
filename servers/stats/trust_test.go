package stats

import (
	"strings"
	"testing"
)

func TestTheNewestPodsCAsAreTrustedTogether(t *testing.T) {
	var (
		bundle string
		all    []string
	)
	for range 2 * maxAuthorities {
		authority, _, err := newKeys("system")
		if err != nil {
			t.Fatal(err)
		}
		bundle, all = withAuthority(bundle, authority), append([]string{authority}, all...)
		if bundle != strings.Join(all[:min(len(all), maxAuthorities)], "") {
			t.Fatalf("after %d pods, the bundle is %s", len(all), bundle)
		}
	}
}
