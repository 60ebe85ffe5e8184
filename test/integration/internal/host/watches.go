package host

import (
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
)

// Watches records which watches the agents hold on the host.
type Watches struct{ open sync.Map }

// In returns the resources that are watched in a namespace, once for each watch.
func (w *Watches) In(namespace string) (resources []string) {
	for request := range w.open.Range {
		if dir, resource := path.Split(request.(*http.Request).URL.Path); strings.HasSuffix(dir, "/namespaces/"+namespace+"/") {
			resources = append(resources, resource)
		}
	}
	slices.Sort(resources)
	return resources
}

type watchedTransport struct {
	*Watches
	next http.RoundTripper
}

func (t watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && request.URL.Query().Get("watch") == "true" {
		t.open.Store(request, true)
		response.Body = watchBody{response.Body, func() { t.open.Delete(request) }}
	}
	return response, err
}

type watchBody struct {
	io.ReadCloser
	closed func()
}

func (b watchBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}
