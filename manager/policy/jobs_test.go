package policy

import (
	"net/netip"
	"strings"
	"testing"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
)

func TestABucketThatJobsCannotReachIsNamedWithItsFix(t *testing.T) {
	p := Policy{Limits: infrav1.Limits{JobRanges: []infrav1.AddressRange{"10.7.0.0/16"}, JobNamespaces: []meta.NamespaceName{"minio"}}}
	known := map[string][]netip.Addr{
		"s3.public.test":  {netip.MustParseAddr("203.0.113.1")},
		"s3.company.test": {netip.MustParseAddr("10.8.0.1")},
	}
	for endpoint, want := range map[string]string{
		"https://s3.public.test": "", "http://10.7.0.1:9000": "", "http://s3.minio.svc:9000": "",
		"https://s3.company.test":           "list 10.8.0.1/32 in limits.jobRanges",
		"http://s3.other.svc.cluster.local": "list other in limits.jobNamespaces",
		"http://s3":                         "list team in limits.jobNamespaces",
		"http://s3.other":                   "s3.other does not resolve",
	} {
		got := p.WhyJobsMiss("team", endpoint, func(name string) []netip.Addr { return known[name] })
		if !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", endpoint, got, want)
		}
	}
}
