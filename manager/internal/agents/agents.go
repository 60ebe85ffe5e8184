// Package agents is how the manager calls a tenant's agent: at its pod, with the certificate of the tenant's API server.
package agents

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/tenant"
)

// NewTransport returns a transport that dials one tenant's agents directly, and waits this long for an answer to begin.
func NewTransport(ctx context.Context, host client.Reader, cluster tenant.Cluster, timeout time.Duration) (*http.Transport, error) {
	login, err := certs.AgentClient(ctx, host, cluster)
	return &http.Transport{
		TLSClientConfig: login, DisableKeepAlives: true, TLSHandshakeTimeout: timeout, ResponseHeaderTimeout: timeout,
	}, err
}

// URL returns the address of a path on an agent's pod.
func URL(pod *corev1.Pod, path string) *url.URL {
	return &url.URL{Scheme: "https", Host: net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(tenant.AgentPort)), Path: path}
}
