package cli

import (
	"strings"
	"testing"

	"nestling.example/nestling/internal/usage"
)

func TestUsageIsInCoresAndBytesExceptInATable(t *testing.T) {
	rows := []usage.Row{{Requested: usage.Amounts{CPU: 0.25, Memory: 2 << 20}}}
	rows[0].Namespace, rows[0].Cluster = "team", "dev"
	for options, want := range map[usageOptions]string{
		{format: "table"}:                  "team dev 250m 0m 2Mi 0Mi 0Mi 0Mi",
		{format: "csv"}:                    "team,dev,0.250,0.000,2097152,0,0,0",
		{format: "csv", byNamespace: true}: "team,dev,(control plane),0.250,0.000,2097152,0,0,0",
	} {
		var out strings.Builder
		err := options.print(&out, rows)
		_, row, _ := strings.Cut(out.String(), "\n")
		if got := strings.Join(strings.Fields(row), " "); got != want || err != nil {
			t.Errorf("%+v: got %q and %v, want %q", options, got, err, want)
		}
	}
}
