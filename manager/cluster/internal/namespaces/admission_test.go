package namespaces

import (
	"testing"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

func TestOnlyNamesOfATenantsOwnAreServedWithoutTheManager(t *testing.T) {
	const own = "*.{cluster}.{namespace}.test"
	for other, want := range map[infrav1.HostnamePattern]string{
		"{namespace}.{cluster}.test": "own", "*.{cluster}.test": "shared", "*.{namespace}.test": "shared", "shop.test": "shared",
	} {
		if got := hostnamesMode([]infrav1.HostnamePattern{own, other}); got != want {
			t.Errorf("%s: got %s, want %s", other, got, want)
		}
	}
}
