package shares

import (
	"maps"
	"testing"

	"nestling.example/nestling/tenant"
)

func TestTheVersionThatATenantHasGoesBeforeTheOneOnOffer(t *testing.T) {
	const kind = "stores.keeper.test"
	offered := tenant.Limits{Resources: []tenant.Resource{{Group: "keeper.test", Plural: "stores", Version: "v2"}}}
	for name, c := range map[string]struct {
		limits         tenant.Limits
		reported, want string
	}{
		"nothing is reported":     {offered, "", "v2"},
		"another is reported":     {offered, kind + "/v1", "v1"},
		"the kind is withdrawn":   {tenant.Limits{KindVersions: map[string]string{kind: "v2"}}, kind + "/v1", "v1"},
		"a kind it has never had": {offered, "vaults.keeper.test/v1", "v2"},
		"no version":              {offered, kind + "/no version", "v2"},
	} {
		reported := ReportedVersions(tenant.Ledger{tenant.KindVersion.Key("hash"): c.reported})
		if got := KindVersions(c.limits, reported); !maps.Equal(got, map[string]string{kind: c.want}) {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
