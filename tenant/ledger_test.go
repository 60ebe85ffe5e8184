package tenant

import (
	"encoding/json"
	"maps"
	"testing"
)

func TestLedgerIgnoresKeysThatNameNoNamespace(t *testing.T) {
	ledger := Ledger{"wanted.web": "1", "wanted.": "2", "wanted.a.b": "3", "wanted.UP": "4", "granted.db": "5"}
	if got, want := ledger.All(Wanted), map[string]string{"web": "1"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLedgerPatchHoldsOnlyChanges(t *testing.T) {
	current := Ledger{"wanted.same": "1", "wanted.old": "2"}
	var patch LedgerPatch
	patch.Set(current, Wanted, "same", "")
	patch.Set(current, Wanted, "same", "1")
	patch.Set(current, Wanted, "old", "")
	patch.Set(current, Wanted, "absent", "")
	patch.Set(current, Granted, "new", "3")
	got, err := json.Marshal(patch)
	if want := `{"data":{"granted.new":"3","wanted.old":null}}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestConfigAcceptsNewFieldsButNotNewVersions(t *testing.T) {
	if config, err := ParseConfig([]byte(`{"version":1,"ledger":"l","future":true}`)); err != nil || config.Ledger != "l" {
		t.Errorf("got %+v, %v", config, err)
	}
	if _, err := ParseConfig([]byte(`{"version":2}`)); err == nil {
		t.Error("version 2 was accepted")
	}
}
