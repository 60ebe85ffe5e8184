package content

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAVariableIsOnlyEverText(t *testing.T) {
	cluster := &metav1.ObjectMeta{Namespace: "team", Name: "dev", Labels: map[string]string{"a.test/size": "3", "on": "true"}}
	for values, want := range map[string]string{
		`{"a":["$(cluster.name).$(cluster.namespace)"]}`:                   `{"a":["dev.team"]}`,
		`{"a":"$(cluster.labels.a.test/size)","b":"$(cluster.labels.on)"}`: `{"a":"3","b":"true"}`,
		`{"a":"$(cluster.labels.none)","b":9007199254740993}`:              `{"a":"","b":9007199254740993}`,
		`{"a":"$$(cluster.name) $(HOME) $$"}`:                              `{"a":"$(cluster.name) $(HOME) $$"}`,
	} {
		s := &substitution{cluster: cluster}
		if got := string(s.inValues([]byte(values))); got != want || s.unknown != "" {
			t.Errorf("%s: got %s and the unknown %q, want %s", values, got, s.unknown, want)
		}
	}
	s := &substitution{cluster: cluster}
	s.inText("$(cluster.nmae)")
	if s.unknown != "$(cluster.nmae)" {
		t.Errorf("a misspelt variable: got %q", s.unknown)
	}
}
