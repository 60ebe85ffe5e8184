package stats

import (
	"net/http/httptest"
	"strings"
	"testing"

	"nestling.example/nestling/tenant"
)

func TestAReportHasOnlyTheCallersPodsUnderItsNames(t *testing.T) {
	wanted := pods{{Namespace: "dev--shop", Name: "web"}: {Namespace: "shop", Name: "web", UID: "own", Containers: []string{"app"}}}
	for path, c := range map[string]struct{ whole, want string }{
		tenant.CadvisorPath: {`# TYPE cpu counter
cpu{container="app",namespace="dev--shop",pod="web"} 1 1000
cpu{container="",namespace="dev--shop",pod="web"} 2 1000
cpu{container="injected",namespace="dev--shop",pod="web"} 3 1000
cpu{container="app",namespace="other--shop",pod="web"} 4 1000
cpu{container="",namespace="",pod=""} 5 1000
node_cpu 6
`, `# TYPE cpu counter
cpu{container="app",namespace="shop",pod="web"} 1 1000
cpu{container="",namespace="shop",pod="web"} 2 1000`},
		tenant.SummaryPath: {
			`{"node": {"nodeName": "n", "memory": {"usageBytes": 9}}, "pods": [
				{"podRef": {"namespace": "other--shop", "name": "web"}},
				{"podRef": {"namespace": "dev--shop", "name": "web", "uid": "hosts"}, "containers": [{"name": "injected"}, {"name": "app"}],
				 "volume": [{"pvcRef": {"namespace": "dev--shop", "name": "data"}}]}]}`,
			`{"node":{"nodeName":"n","startTime":null},"pods":[{"podRef":{"name":"web","namespace":"shop","uid":"own"},"startTime":null,` +
				`"containers":[{"name":"app","startTime":null}],"volume":[{"time":null,"pvcRef":{"name":"data","namespace":"shop"}}]}]}`,
		},
	} {
		whole, err := parsers[path]([]byte(c.whole))
		if err != nil {
			t.Fatal(err)
		}
		// The second caller must find the report as it was.
		for range 2 {
			answer := httptest.NewRecorder()
			whole.write(answer, wanted)
			if strings.TrimSpace(answer.Body.String()) != c.want {
				t.Errorf("%s:\n%s\nwant:\n%s", path, answer.Body, c.want)
			}
		}
	}
}
