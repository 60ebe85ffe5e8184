package remote

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"nestling.example/nestling/tenant"
)

const (
	// This is long, so that a busy cluster is not reported as unreachable on all that depends on it.
	pingTimeout = 15 * time.Second
	// A caller waits this long for a ping that it has started, and then uses the last result.
	pingPatience = 500 * time.Millisecond
	// How long the result of a ping is kept, if it has succeeded and if it has failed.
	answerTTL, silenceTTL = 5 * time.Second, time.Second
)

var errNotYet = errors.New("no answer yet")

// health is what is known of whether a cluster answers.
type health struct {
	mutex   sync.Mutex
	pinging bool
	expires time.Time
	problem error
	// alive ends when a ping fails.
	alive context.Context
	die   context.CancelFunc
}

// check returns a context that lasts while the cluster answers, or why it does not.
func (h *health) check(ping func(context.Context) error) (context.Context, error) {
	if done := h.refresh(ping); done != nil {
		select {
		case <-done:
		case <-time.After(pingPatience):
		}
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.alive == nil && h.problem == nil {
		return nil, errNotYet
	}
	return h.alive, h.problem
}

func (h *health) refresh(ping func(context.Context) error) <-chan struct{} {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.pinging || time.Now().Before(h.expires) {
		return nil
	}
	h.pinging = true
	done := make(chan struct{})
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
		defer cancel()
		h.record(ping(ctx))
	}()
	return done
}

func (h *health) record(problem error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.pinging, h.problem, h.expires = false, problem, time.Now().Add(answerTTL)
	switch {
	case problem == nil && h.alive == nil:
		h.alive, h.die = context.WithCancel(context.Background())
	case problem != nil:
		h.expires = time.Now().Add(silenceTTL)
		if h.alive != nil {
			h.die()
			h.alive = nil
		}
	}
}

// ping words its errors the same way each time, since a message that changes is a write to a status.
func ping(ctx context.Context, connection *Connection) error {
	address := strings.TrimSuffix(connection.Endpoint.Server, "/") + tenant.ServingPath
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	response, err := connection.http.Do(request)
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("cannot resolve " + lookup.Name)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Err
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New("it says " + http.StatusText(response.StatusCode))
	}
	return nil
}
