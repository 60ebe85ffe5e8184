package connect

import (
	"errors"
	"strings"
	"testing"
)

func TestTheWaitForATokenEndsWithItsCause(t *testing.T) {
	for want, test := range map[string]struct {
		outcome error
		tries   int
	}{
		"is not being renewed":                    {errTokenRefused, mostRefused},
		"run `nestling wake`: connection refused": {errors.New("connection refused"), mostUnanswered},
	} {
		var tries tokenTries
		for range test.tries - 1 {
			if isAccepted, err := tries.note("anna", test.outcome); isAccepted || err != nil {
				t.Fatalf("after %+v: got %t, %v", tries, isAccepted, err)
			}
		}
		if isAccepted, err := tries.note("anna", nil); !isAccepted || err != nil {
			t.Errorf("an accepted token: got %t, %v", isAccepted, err)
		}
		if _, err := tries.note("anna", test.outcome); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
