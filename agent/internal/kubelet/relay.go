package kubelet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"nestling.example/nestling/agent/internal/respond"
)

var openStreams = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
	Name: "nestling_agent_open_streams",
	Help: "Requests that the agent is relaying to the host.",
}, []string{"subresource"})

// subresource is one of a host pod's, with the kubelet's parameters that reach it and their names there.
type subresource struct {
	name       string
	parameters map[string]string
	// byLine is set if the kubelet sends it in many small pieces.
	byLine bool
}

var (
	logs = subresource{name: "log", byLine: true, parameters: map[string]string{
		"follow": "follow", "previous": "previous", "timestamps": "timestamps", "sinceSeconds": "sinceSeconds",
		"sinceTime": "sinceTime", "tailLines": "tailLines", "limitBytes": "limitBytes", "stream": "stream",
	}}
	exec = subresource{name: "exec", parameters: map[string]string{
		"input": "stdin", "output": "stdout", "error": "stderr", "tty": "tty", "command": "command",
	}}
	attach = subresource{name: "attach", parameters: map[string]string{
		"input": "stdin", "output": "stdout", "error": "stderr", "tty": "tty",
	}}
	portForward = subresource{name: "portforward", parameters: map[string]string{"port": "ports"}}
)

// relayedHeaders are those that set up a stream. Any other could speak to the host in the agent's name.
var relayedHeaders = []string{
	"Connection", "Upgrade", "X-Stream-Protocol-Version",
	"Sec-Websocket-Key", "Sec-Websocket-Version", "Sec-Websocket-Protocol", "Sec-Websocket-Extensions",
}

func (s subresource) query(kubelet url.Values, container string) url.Values {
	query := url.Values{}
	for from, to := range s.parameters {
		if values := kubelet[from]; len(values) > 0 {
			query[to] = values
		}
	}
	if ports := query["ports"]; len(ports) > 1 {
		query.Set("ports", strings.Join(ports, ","))
	}
	if container != "" {
		query.Set("container", container)
	}
	return query
}

// The host's Priority and Fairness does not count streams, so the agent must.
const maxStreams, streamsPerSecond = 256, 100

type relay struct {
	pods      Pods
	host      *url.URL
	transport http.RoundTripper
	streams   *semaphore.Weighted
	opening   flowcontrol.RateLimiter
}

func newRelay(pods Pods, host *rest.Config) (*relay, error) {
	// Only HTTP/1.1 can be upgraded. It also keeps a slow reader from holding up another's stream.
	config := rest.CopyConfig(host)
	config.NextProtos, config.DisableCompression = []string{"http/1.1"}, true
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	address, _, err := rest.DefaultServerUrlFor(config)
	opening := flowcontrol.NewTokenBucketRateLimiter(streamsPerSecond, 2*maxStreams)
	return &relay{pods, address, transport, semaphore.NewWeighted(maxStreams), opening}, err
}

func (r *relay) to(subresource subresource) http.HandlerFunc {
	open := openStreams.WithLabelValues(subresource.name)
	return func(w http.ResponseWriter, request *http.Request) {
		if !r.streams.TryAcquire(1) {
			message := fmt.Sprintf("this cluster has %d logs, exec, attach and port-forward streams open, "+
				"which is the most; close one", maxStreams)
			respond.Error(w, apierrors.NewTooManyRequests(message, 0))
			return
		}
		defer r.streams.Release(1)
		namespace, pod := request.PathValue("namespace"), request.PathValue("pod")
		if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(pod)) > 0 {
			respond.Error(w, apierrors.NewNotFound(corev1.Resource("pods"), pod))
			return
		}
		hostNamespace, found, err := r.pods.Locate(request.Context(), namespace, pod)
		if err == nil {
			err = r.opening.Wait(request.Context())
		}
		if err != nil {
			unreachable(w, request, err)
			return
		}
		if !found {
			respond.Error(w, apierrors.NewNotFound(corev1.Resource("pods"), pod))
			return
		}
		target := r.host.JoinPath("/api/v1/namespaces", hostNamespace, "pods", pod, subresource.name)
		target.Path = "/" + strings.TrimPrefix(target.Path, "/")
		target.RawQuery = subresource.query(request.URL.Query(), request.PathValue("container")).Encode()
		open.Inc()
		defer open.Dec()
		proxy := httputil.ReverseProxy{
			Transport:     r.transport,
			FlushInterval: -1,
			BufferPool:    copyBuffers{},
			ErrorHandler:  unreachable,
			ModifyResponse: func(answer *http.Response) error {
				// When it sends a log over a WebSocket, the API server drops the bytes that come in one read with the end.
				// None do if the answer has no length and is flushed before it ends, since a read stops with its TLS record.
				answer.Header.Del("Content-Length")
				return asKubeletsAnswer(answer, hostNamespace, namespace)
			},
			Rewrite: func(relayed *httputil.ProxyRequest) {
				relayed.Out.URL, relayed.Out.Host = target, ""
				relayed.Out.Header = keep(relayed.Out.Header, relayedHeaders)
			},
		}
		if subresource.byLine && !request.URL.Query().Has("follow") {
			// Passing on each line alone would be most of the relay's cost.
			batches := inBatches(w)
			defer batches.finish()
			w = batches
		}
		proxy.ServeHTTP(w, request)
	}
}

// asKubeletsAnswer turns the host's refusal into the plain text that a kubelet sends, and that the API server shows as it is.
func asKubeletsAnswer(answer *http.Response, hostNamespace, namespace string) error {
	if answer.StatusCode != http.StatusBadRequest {
		return nil
	}
	var status metav1.Status
	if err := errors.Join(json.NewDecoder(answer.Body).Decode(&status), answer.Body.Close()); err != nil {
		return err
	}
	text := strings.ReplaceAll(status.Message, hostNamespace, namespace)
	answer.Body, answer.ContentLength = io.NopCloser(strings.NewReader(text)), int64(len(text))
	answer.Header = http.Header{"Content-Type": {"text/plain; charset=utf-8"}}
	return nil
}

func keep(header http.Header, names []string) http.Header {
	kept := http.Header{}
	for _, name := range names {
		if values := header[name]; len(values) > 0 {
			kept[name] = values
		}
	}
	return kept
}

func unreachable(w http.ResponseWriter, _ *http.Request, err error) {
	respond.Error(w, apierrors.NewServiceUnavailable(fmt.Sprintf("the agent cannot reach the host: %v", err)))
}
