package syncerror

import (
	"errors"
	"io"
	"net/url"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestOnlyARequestToTheHostShowsThatTheHostIsAway(t *testing.T) {
	for name, c := range map[string]struct {
		err      error
		isOutage bool
	}{
		"no connection": {&url.Error{Op: "Get", Err: io.EOF}, true},
		"unavailable":   {apierrors.NewServiceUnavailable("starting"), true},
		"timed out":     {apierrors.NewTimeoutError("slow", 1), true},
		"refused":       {apierrors.NewBadRequest("wrong"), false},
		"answered":      {nil, false},
	} {
		if IsHostOutage(c.err) {
			t.Errorf("%s: the tenant's error counts as the host's", name)
		}
		if marked := FromHost(c.err); IsHostOutage(marked) != c.isOutage || !errors.Is(marked, c.err) {
			t.Errorf("%s: got %#v", name, marked)
		}
	}
}
