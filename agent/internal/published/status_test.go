package published

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nestling.example/nestling/agent/internal/fixture"
)

func storeWithStatus(t *testing.T, generation int, status string) object {
	t.Helper()
	const store = "{apiVersion: a.test/v1, kind: Store, metadata: {generation: %d}, status: {%s}}"
	return fixture.Parse[unstructured.Unstructured](t, fmt.Sprintf(store, generation, status))
}

func TestAStatusHasTheTenantsNamesAndGenerations(t *testing.T) {
	uses := []secretUse{{name: "login", hostName: "nestling.for.a.b"}}
	for onHost, want := range map[string]string{
		"secret: nestling.for.a.b":              "secret: login",
		"namespace: dev-aaaaaaaaaaaa--shop":     "namespace: shop",
		"observedGeneration: 7":                 "observedGeneration: 3",
		"conditions: [{observedGeneration: 6}]": "conditions: [{observedGeneration: 2}]",
	} {
		got := tenantStatus(fixture.Tenant(), storeWithStatus(t, 3, ""), storeWithStatus(t, 7, onHost), uses)
		fixture.Same[any](t, onHost, got, storeWithStatus(t, 3, want).Object["status"])
	}
}

func TestALossReplacesTheStatusAndARefusalAddsToItOnce(t *testing.T) {
	for name, c := range map[string]struct {
		mark       func(object, time.Time)
		conditions int
	}{
		"a loss":    {markLost, 1},
		"a refusal": {func(source object, now time.Time) { markRefused(source, errors.New("why"), now) }, 2},
	} {
		source := storeWithStatus(t, 1, "conditions: [{type: Ready, status: 'True'}]")
		c.mark(source, time.Unix(0, 0))
		conditions := conditionsOf(source)
		fixture.Same(t, name, []any{len(conditions), fieldOf(conditions[len(conditions)-1], "status")}, []any{c.conditions, "False"})
		c.mark(source, time.Unix(60, 0))
		fixture.Same(t, name+", a second time", conditionsOf(source), conditions)
	}
}

func TestInFormatV2OnlyAStatusShowsThatThereWasACopy(t *testing.T) {
	for status, want := range map[string]bool{"": false, "ready: true": true} {
		fixture.Same(t, status, hadCopyInFormatV2(storeWithStatus(t, 1, status)), want)
	}
}
