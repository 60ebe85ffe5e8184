package host

import (
	"errors"
	"net/http"
	"strings"
)

// CutOff fails each new request of an agent for a host namespace, until end is called. The agent cannot tell whether
// one has had an effect.
func (f *Faults) CutOff(namespace string) (end func()) {
	f.away.Store(namespace, true)
	return func() { f.away.Delete(namespace) }
}

type interruptedTransport struct {
	*Faults
	next http.RoundTripper
}

func (t interruptedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	_, rest, _ := strings.Cut(request.URL.Path, "/namespaces/")
	namespace, _, _ := strings.Cut(rest, "/")
	if _, isAway := t.away.Load(namespace); isAway {
		return nil, errors.New("the test has cut this connection")
	}
	return t.next.RoundTrip(request)
}
