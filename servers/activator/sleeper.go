package activator

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/splice"
	"nestling.example/nestling/tenant"
)

const (
	// client-go gives up on a TLS handshake after ten seconds, but repeats a read whose connection is closed.
	longestHold    = 9 * time.Second
	longestSilence = 3 * time.Second
	// One tenant's callers must not use up the descriptors or the memory of all.
	maxWaiting      = 128
	maxRequestBytes = 32 << 10
	betweenRequests = 5 * time.Second
	wakingPage      = "This site was asleep, and is starting. The page loads again in a few seconds.\n"
)

// sleeper answers for one tenant.
type sleeper struct {
	*activator
	id tenant.ID
	// wanted has the caller for whom the manager is yet to be asked.
	wanted chan string
	// Each has a slot for a caller that waits.
	clients, visitors chan struct{}
}

// admit gives a caller a slot and a deadline, and returns the function that frees the slot. That is nil if too many wait already.
func admit(waiting chan struct{}, caller net.Conn) (leave func()) {
	select {
	case waiting <- struct{}{}:
		_ = caller.SetDeadline(time.Now().Add(longestHold))
		return sync.OnceFunc(func() { <-waiting })
	default:
		return nil
	}
}

// serveAPI holds a TLS client until the route names a ready API server, and joins the two. After longestHold it gives up.
func (s *sleeper) serveAPI(ctx context.Context, caller net.Conn) {
	leave := admit(s.clients, caller)
	if leave == nil {
		return
	}
	defer leave()
	held, giveUp := context.WithTimeout(ctx, longestHold)
	defer giveUp()
	// A load balancer's health check connects and says nothing.
	const handshakeRecord, clientHello = 22, 1
	first := make([]byte, 6)
	if _, err := io.ReadFull(caller, first); err != nil || first[0] != handshakeRecord || first[5] != clientHello {
		return
	}
	var server net.Conn
	_ = wait.PollUntilContextCancel(held, 25*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		if ready := s.routes.Load().ByTenant[s.id].APIServers; len(ready) > 0 {
			address := net.JoinHostPort(ready[rand.IntN(len(ready))], strconv.Itoa(tenant.APIServerPort))
			server, _ = (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", address)
			return server != nil, nil
		}
		return !s.askFor(caller), nil
	})
	leave()
	if server != nil {
		_ = caller.SetDeadline(time.Time{})
		splice.Join(caller, first, server)
	}
}

// serveVisitor never leads on to a workload, since the tenant's NetworkPolicies would then see the activator as the caller.
func (s *sleeper) serveVisitor(_ context.Context, caller net.Conn) {
	leave := admit(s.visitors, caller)
	if leave == nil {
		return
	}
	defer leave()
	sent := bufio.NewReader(io.LimitReader(caller, maxRequestBytes))
	// A health check hangs up at once. A client of MySQL, for one, waits for the server to speak.
	_ = caller.SetReadDeadline(time.Now().Add(longestSilence))
	if _, err := sent.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		return
	}
	s.askFor(caller)
	if request, err := http.ReadRequest(sent); err == nil {
		_ = (&http.Response{
			StatusCode: http.StatusServiceUnavailable, ProtoMajor: 1, ProtoMinor: 1, Close: true, Request: request,
			Header: http.Header{"Content-Type": {"text/plain"}, "Cache-Control": {"no-store"}, "Retry-After": {"5"}, "Refresh": {"5"}},
			Body:   io.NopCloser(strings.NewReader(wakingPage)), ContentLength: int64(len(wakingPage)),
		}).Write(caller)
	}
}

// askFor reports whether this caller may wake the tenant. If so, it queues a request, which ask sends to the manager.
func (s *sleeper) askFor(caller net.Conn) bool {
	address, _, _ := net.SplitHostPort(caller.RemoteAddr().String())
	if slices.Contains(s.routes.Load().Controllers, address) {
		return false
	}
	select {
	case s.wanted <- address:
	default: // A request is queued already.
	}
	return true
}

// ask writes each request until the host has taken it, or the tenant would count as idle although it was used.
func (s *sleeper) ask(ctx context.Context) {
	for {
		var caller string
		select {
		case <-ctx.Done():
			return
		case caller = <-s.wanted:
		}
		request := map[string]string{string(s.id): time.Now().UTC().Format(time.RFC3339Nano) + " " + caller}
		patch, _ := json.Marshal(corev1.ConfigMap{Data: request}) // It is an API type.
		log := klog.FromContext(ctx).WithValues("tenant", s.id, "caller", caller)
		s.open.Add(1)
		_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
			_, err := s.requests.Patch(ctx, activation.RequestsName, types.MergePatchType, patch, metav1.PatchOptions{})
			if err != nil {
				log.Error(err, "Cannot ask for a tenant; will retry")
			}
			return err == nil, nil
		})
		s.open.Add(-1)
		log.Info("Asked for a tenant")
		select {
		case <-ctx.Done():
		case <-time.After(betweenRequests):
		}
	}
}
