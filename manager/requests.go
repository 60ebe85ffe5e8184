package manager

import (
	"context"
	"sync/atomic"

	"k8s.io/client-go/rest"
	clientmetrics "k8s.io/client-go/tools/metrics"
)

// otherServers is the label under which all requests count that do not go to the host.
const otherServers = "clusters"

// requests replaces client-go's global counter, before any client uses it.
var requests = &requestCounter{next: clientmetrics.RequestResult}

func init() { clientmetrics.RequestResult = requests }

// requestCounter keeps each cluster's address out of rest_client_requests_total, which never forgets a series.
type requestCounter struct {
	next clientmetrics.ResultMetric
	// host is the address of the host's API, once the manager runs.
	host atomic.Pointer[string]
}

func (c *requestCounter) setHost(config *rest.Config) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err == nil {
		c.host.Store(&server.Host)
	}
	return err
}

func (c *requestCounter) Increment(ctx context.Context, code, method, server string) {
	if host := c.host.Load(); host != nil && server != *host {
		server = otherServers
	}
	c.next.Increment(ctx, code, method, server)
}
