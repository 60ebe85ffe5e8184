package host

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Faults fails chosen writes of the manager, and requests of the agents.
type Faults struct {
	mutex   sync.Mutex
	planned []*fault
	made    int
	// away has the host namespaces that are cut off.
	away sync.Map
}

type fault struct {
	paths []string
	left  int
	// takesEffect loses only the answer.
	takesEffect bool
}

// FailWrite fails the nth write from now to a path that holds one of these texts.
func (f *Faults) FailWrite(n int, takesEffect bool, paths ...string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.planned = append(f.planned, &fault{paths, n, takesEffect})
}

// Made returns how many writes have been failed.
func (f *Faults) Made() int {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.made
}

func (f *Faults) due(request *http.Request) (due *fault) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, planned := range f.planned {
		inRequest := func(path string) bool { return strings.Contains(request.URL.Path, path) }
		if request.Method != http.MethodGet && slices.ContainsFunc(planned.paths, inRequest) {
			planned.left--
			if planned.left == 0 {
				due = planned
			}
		}
	}
	if due != nil {
		f.made++
	}
	f.planned = slices.DeleteFunc(f.planned, func(planned *fault) bool { return planned.left == 0 })
	return due
}

type faultyTransport struct {
	*Faults
	next http.RoundTripper
}

func (t faultyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	due := t.due(request)
	if due == nil {
		return t.next.RoundTrip(request)
	}
	if due.takesEffect {
		if response, err := t.next.RoundTrip(request); err == nil {
			_ = response.Body.Close()
		}
	}
	return nil, errors.New("the test has failed this write")
}
