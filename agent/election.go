package agent

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"nestling.example/nestling/tenant"
)

// leaseTimeout is ample for a host that answers to grant the Lease, or to take it back.
const leaseTimeout = 2 * time.Second

// election lets only one agent sync. Its Lease is on the host, where the tenant's admin cannot make two leaders.
type election struct {
	elector *leaderelection.LeaderElector
	lock    *resourcelock.LeaseLock
	won     chan struct{}
}

// newElection calls lost when this agent can no longer be sure that it leads.
func newElection(host *rest.Config, config tenant.Config, podIP string, lost func()) (*election, error) {
	leases, err := coordinationv1client.NewForConfig(host)
	if err != nil {
		return nil, err
	}
	e, duration := &election{won: make(chan struct{})}, time.Duration(config.LeaseSeconds)*time.Second
	e.lock = &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: config.Lease}, Client: leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: podIP},
	}
	e.elector, err = leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          e.lock,
		LeaseDuration: duration, RenewDeadline: duration * 3 / 4, RetryPeriod: duration / 7,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { close(e.won) }, OnStoppedLeading: lost},
	})
	return e, err
}

// release gives up the Lease once the agent has stopped syncing. The elector's own release would come too early, and
// could wait for an unreachable host until long after the Lease had run out.
func (e *election) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTimeout)
	defer cancel()
	if record, _, err := e.lock.Get(ctx); err == nil && record.HolderIdentity == e.lock.Identity() {
		record.HolderIdentity = ""
		_ = e.lock.Update(ctx, *record) // If this fails, the Lease runs out.
	}
}

// onLeader has the leader answer a request, since only it knows the quota. The leader accepts this agent's
// certificate, because it has the same name as the API server's.
func (e *election) onLeader(identity *identity, agentHost string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if e.elector.GetLeader() == "" {
			select {
			case <-e.won:
			case <-time.After(leaseTimeout):
			}
		}
		leader := e.elector.GetLeader()
		if e.elector.IsLeader() {
			next.ServeHTTP(w, r)
			return
		}
		if leader == "" || r.Header.Get("Via") != "" {
			http.Error(w, "the agents are choosing a leader; try again", http.StatusServiceUnavailable)
			return
		}
		transport := identity.current.Load().transport.Clone()
		transport.TLSClientConfig.ServerName = agentHost
		transport.DialContext = (&net.Dialer{Timeout: 2 * time.Second}).DialContext
		defer transport.CloseIdleConnections()
		(&httputil.ReverseProxy{Transport: transport, Rewrite: func(relayed *httputil.ProxyRequest) {
			relayed.SetURL(&url.URL{Scheme: "https", Host: net.JoinHostPort(leader, strconv.Itoa(tenant.AgentPort))})
			relayed.Out.Header.Set("Via", "1.1 vn-agent")
		}}).ServeHTTP(w, r)
	}
}
