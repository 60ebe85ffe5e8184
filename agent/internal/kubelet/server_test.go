package kubelet

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"

	"nestling.example/nestling/test/seeded"
)

// anyPod claims every name, so that only the parser stands between a path and the host.
type anyPod struct{}

func (anyPod) Locate(_ context.Context, namespace, _ string) (string, bool, error) {
	return "dev--" + namespace, true, nil
}

func (anyPod) BoundPods() []corev1.Pod { return nil }

// routesTo returns the kubelet's routes as the tenant's API server meets them.
func routesTo(t testing.TB, host http.HandlerFunc) http.Handler {
	t.Helper()
	server := httptest.NewServer(host)
	t.Cleanup(server.Close)
	guard := &Guard{tenant: "dev", certificates: authenticator.RequestFunc(func(*http.Request) (*authenticator.Response, bool, error) {
		return &authenticator.Response{User: &user.DefaultInfo{Name: "dev"}}, true, nil
	})}
	routes, err := NewHandler(guard, anyPod{}, &rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return routes
}

func FuzzKubeletPaths(f *testing.F) {
	seeded.Corpus(f,
		"/containerLogs/shop/web/c?follow=true&tailLines=1",
		"/exec/shop/web/uid/c?command=sh&input=1",
		"/portForward/shop/web?port=80&port=81")
	asked := make(chan *url.URL, 1)
	routes := routesTo(f, func(_ http.ResponseWriter, r *http.Request) { asked <- r.URL })
	ownPod := regexp.MustCompile(`^/api/v1/namespaces/dev--[-a-z0-9]+/pods/[a-z0-9][-.a-z0-9]*/(log|exec|attach|portforward)$`)
	known := strings.Fields("container follow previous timestamps sinceSeconds sinceTime tailLines limitBytes stream " +
		"stdin stdout stderr tty command ports")
	f.Fuzz(func(t *testing.T, target string) {
		parsed, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		request := &http.Request{Method: http.MethodGet, URL: parsed, Header: http.Header{}}
		routes.ServeHTTP(httptest.NewRecorder(), request.WithContext(t.Context()))
		select {
		case relayed := <-asked:
			for name := range relayed.Query() {
				if !slices.Contains(known, name) {
					t.Errorf("%q passed the parameter %q to the host", target, name)
				}
			}
			if !ownPod.MatchString(relayed.EscapedPath()) {
				t.Errorf("%q reached %s on the host", target, relayed)
			}
		default:
		}
	})
}

func TestAStreamPastTheLimitIsRefusedUntilOneCloses(t *testing.T) {
	opened := make(chan struct{})
	routes := routesTo(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("follow") {
			opened <- struct{}{}
			<-r.Context().Done()
		}
	})
	logs := func(ctx context.Context, query string) int {
		answer := httptest.NewRecorder()
		routes.ServeHTTP(answer, httptest.NewRequestWithContext(ctx, http.MethodGet, "/containerLogs/shop/web/c"+query, nil))
		return answer.Code
	}
	ctx, hangUp := context.WithCancel(t.Context())
	var followers sync.WaitGroup
	for range maxStreams {
		followers.Go(func() { logs(ctx, "?follow=true") })
		<-opened
	}
	if status := logs(t.Context(), ""); status != http.StatusTooManyRequests {
		t.Errorf("one more stream: got %d", status)
	}
	hangUp()
	followers.Wait()
	if status := logs(t.Context(), ""); status != http.StatusOK {
		t.Errorf("a stream after the others have closed: got %d", status)
	}
}

func TestALogHasAllOfItsOwnLinesAndNoneOfAnEarlierOnes(t *testing.T) {
	lines := map[string]int{"long": 50_000, "short": 3}
	logOf := func(pod string) string { return strings.Repeat(pod+"\n", lines[pod]) }
	routes := routesTo(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, logOf(path.Base(path.Dir(r.URL.Path))))
	})
	for _, pod := range []string{"long", "short", "silent", "long"} {
		answer := httptest.NewRecorder()
		routes.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/containerLogs/shop/"+pod+"/c", nil))
		if answer.Code != http.StatusOK || answer.Body.String() != logOf(pod) {
			t.Errorf("%s: got status %d and %d bytes, want %d bytes", pod, answer.Code, answer.Body.Len(), len(logOf(pod)))
		}
	}
}

func TestALogsEndComesInAReadOfItsOwn(t *testing.T) {
	agent := httptest.NewTLSServer(routesTo(t, func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.Query().Get("limitBytes"))
		_, _ = w.Write(make([]byte, size))
	}))
	defer agent.Close()
	for _, size := range []int{0, 1, 2047, 2048, 4090, 4096, 16 << 10, 2 * bufferBytes, 2*bufferBytes + 1, 1 << 20} {
		for _, follow := range []string{"", "&follow=true", "&follow=false"} {
			address := agent.URL + "/containerLogs/shop/web/c?limitBytes=" + strconv.Itoa(size) + follow
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
			answer, err := agent.Client().Do(request)
			if err != nil {
				t.Fatal(err)
			}
			// This is how the API server reads for a WebSocket.
			got, buffer := 0, make([]byte, 2048)
			for n := 0; err == nil; n, err = answer.Body.Read(buffer) {
				got += n
			}
			_ = answer.Body.Close()
			if got != size || !errors.Is(err, io.EOF) {
				t.Errorf("%s: got %d bytes, and then %v", address, got, err)
			}
		}
	}
}
