package tenant

import (
	"math"
	"testing"
)

func TestConfigAcceptsNewFieldsButNotNewVersions(t *testing.T) {
	if config, err := ParseConfig([]byte(`{"version":1,"ledger":"l","future":true}`)); err != nil || config.Ledger != "l" {
		t.Errorf("got %+v, %v", config, err)
	}
	if _, err := ParseConfig([]byte(`{"version":2}`)); err == nil {
		t.Error("version 2 was accepted")
	}
}

func TestAConfigOfFormatV2LimitsNoNamespaces(t *testing.T) {
	for limits, want := range map[string]int32{`{}`: math.MaxInt32, `{"namespaces":5}`: 5} {
		if config, err := ParseConfig([]byte(`{"version":1,"limits":` + limits + `}`)); err != nil || config.Limits.Namespaces != want {
			t.Errorf("%s: got %d, %v; want %d", limits, config.Limits.Namespaces, err, want)
		}
	}
}
