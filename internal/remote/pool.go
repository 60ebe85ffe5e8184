// Package remote holds the manager's clients for clusters, made from their kubeconfig Secrets. Whether a
// cluster answers is found out in the background, so that an unreachable one holds up no worker.
package remote

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// DriftInterval is how often controllers look at what they keep in a cluster. They hold no watch there.
const DriftInterval = 30 * time.Second

const (
	requestTimeout = 20 * time.Second
	idleLifetime   = 10 * time.Minute
)

// Connection reaches a cluster as its admin.
type Connection struct {
	API       client.Client
	Discovery *discovery.DiscoveryClient
	// Kubeconfig is the admin's, and Endpoint its address and CA.
	Kubeconfig []byte
	Endpoint   clientcmdapi.Cluster
	// Turn lets one caller at a time read and then write in this cluster.
	Turn *sync.Mutex

	http     *http.Client
	lastUsed time.Time
	health   *health
}

// Pool keeps a connection to each cluster that is in use.
type Pool struct {
	host        *owned.Host
	proxy       Proxy
	mutex       sync.Mutex
	connections map[client.ObjectKey]*Connection
}

// Proxy picks the proxy for a request, or none.
type Proxy func(*http.Request) (*url.URL, error)

// NewPool returns an empty pool. The proxy is for a kubeconfig that names none, and the default is the environment's.
func NewPool(host *owned.Host, proxy Proxy) *Pool {
	if proxy == nil {
		proxy = http.ProxyFromEnvironment
	}
	return &Pool{host: host, proxy: proxy, connections: map[client.ObjectKey]*Connection{}}
}

// Use calls work with a connection to the cluster, and cancels it should the cluster stop answering. If
// the cluster is not known to answer, it returns at once with an error that says what is awaited.
func (p *Pool) Use(ctx context.Context, cluster *clusterv1.Cluster, work func(context.Context, *Connection) error) error {
	if plane, _ := clusters.ControlPlane(ctx, p.host, cluster); plane.Status.Mode == controlplanev1.ModeAsleep {
		return unreachable("waiting for the cluster to wake")
	}
	secret := &corev1.Secret{}
	secret.Namespace, secret.Name = cluster.Namespace, kubeconfig.SecretName(cluster.Name)
	found, err := p.host.Find(ctx, secret)
	if err != nil {
		return err
	}
	if !found || secret.Labels[clusterv1.ClusterNameLabel] != cluster.Name {
		return unreachable("waiting for the Secret %q with the label %s=%s", secret.Name, clusterv1.ClusterNameLabel, cluster.Name)
	}
	connection, err := p.connect(client.ObjectKeyFromObject(cluster), secret.Data[kubeconfig.SecretKey])
	if err != nil {
		return unreachable("the Secret %q cannot be used: %v", secret.Name, err)
	}
	alive, err := connection.health.check(func(ctx context.Context) error { return ping(ctx, connection) })
	if errors.Is(err, errNotYet) {
		return report.Waiting(ConnectingReason, "waiting for the first answer of the cluster's API")
	} else if err != nil {
		return unreachable("waiting for the cluster's API to answer: %v", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(alive, cancel)()
	err = work(ctx, connection)
	if err != nil && alive.Err() != nil {
		return unreachable("the cluster's API stopped answering")
	}
	return err
}

// Why Use does not call its work.
const (
	UnreachableReason = "WaitingForCluster"
	ConnectingReason  = "Connecting"
)

func unreachable(format string, args ...any) error {
	return report.Waiting(UnreachableReason, format, args...)
}

// IsUnreachable reports whether Use failed because the cluster did not answer.
func IsUnreachable(err error) bool {
	if err == nil {
		return false
	}
	reason, _ := report.Explain(err)
	return reason == UnreachableReason
}

// IsYetToAnswer is IsUnreachable, and is also true while the first answer is awaited.
func IsYetToAnswer(err error) bool {
	if err == nil {
		return false
	}
	reason, _ := report.Explain(err)
	return reason == UnreachableReason || reason == ConnectingReason
}

func (p *Pool) connect(cluster client.ObjectKey, content []byte) (*Connection, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for key, connection := range p.connections {
		if p.host.Clock.Since(connection.lastUsed) > idleLifetime {
			connection.http.CloseIdleConnections()
			delete(p.connections, key)
		}
	}
	current := p.connections[cluster]
	if current == nil || !bytes.Equal(current.Kubeconfig, content) {
		next, err := p.dial(content)
		if err != nil {
			return nil, err
		}
		if current != nil {
			current.http.CloseIdleConnections()
			next.Turn = current.Turn
			if current.Endpoint.Server == next.Endpoint.Server {
				next.health = current.health // A rotated kubeconfig is no reason to pause.
			}
		}
		current, p.connections[cluster] = next, next
	}
	current.lastUsed = p.host.Clock.Now()
	return current, nil
}

func (p *Pool) dial(content []byte) (*Connection, error) {
	parsed, err := kubeconfig.Parse(content)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*parsed, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	// A warning could quote a secret value into our log.
	config.QPS, config.Timeout, config.WarningHandler = -1, requestTimeout, rest.NoWarnings{}
	config.UserAgent = tenant.ManagerUserAgent
	if config.Proxy == nil {
		config.Proxy = p.proxy // Otherwise client-go would cache every rotated key's transport for good.
	}
	connection := &Connection{Kubeconfig: content, Endpoint: kubeconfig.Endpoint(parsed), Turn: &sync.Mutex{}, health: &health{}}
	connection.http, err = rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	connection.Discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, connection.http)
	if err != nil {
		return nil, err
	}
	connection.API, err = client.New(config, client.Options{Scheme: p.host.Scheme(), HTTPClient: connection.http})
	return connection, err
}
