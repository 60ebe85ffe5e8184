package helm

import (
	"encoding/json"
	"fmt"
	"testing"
)

func TestSecretValuesOverrideAndNeverShow(t *testing.T) {
	chart := &Chart{
		Password:     "repo-password",
		Values:       json.RawMessage(`{"db": {"host": "pg", "password": "none"}}`),
		SecretValues: []json.RawMessage{json.RawMessage(`{"db": {"password": "hun\"ter2", "pins": [123456]}}`), json.RawMessage(`null`)},
	}
	values, err := chart.values()
	if got, want := fmt.Sprint(values), `map[db:map[host:pg password:hun"ter2 pins:[123456]]]`; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
	got := chart.redact(`pg: hun"ter2, "hun\"ter2", aHVuInRlcjI=, 123456, repo-password`)
	if want := `pg: ***, "***", ***, ***, ***`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
