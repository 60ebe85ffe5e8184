package main

import (
	"io"
	"testing"
)

func TestOnlyATestThatFailsInTheTenantAloneFailsTheRun(t *testing.T) {
	for name, c := range map[string]struct {
		onHost, inTenant results
		passes           bool
	}{
		"alike":          {results{"a": "", "b": "timeout"}, results{"a": "", "b": "timeout"}, true},
		"only there":     {results{"a": "", "b": ""}, results{"a": "", "b": "timeout"}, false},
		"not run there":  {results{"a": "", "b": ""}, results{"a": ""}, false},
		"nothing picked": {results{}, results{}, false},
	} {
		if err := compare(io.Discard, c.onHost, c.inTenant, isException); (err == nil) != c.passes {
			t.Errorf("%s: got %v, want it to pass: %t", name, err, c.passes)
		}
	}
}
