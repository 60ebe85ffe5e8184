package tenant

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Component is one part of a tenant's control plane.
type Component string

// The parts of a control plane.
const (
	Etcd      Component = "etcd"
	APIServer Component = "apiserver"
	Agent     Component = "vn-agent"
	DNS       Component = "coredns"
	Backup    Component = "backup"
	// ControllerManager and Scheduler are containers in the API server's pod.
	ControllerManager Component = "controller-manager"
	Scheduler         Component = "scheduler"
	// Nodes is the addon that dedicated nodes need.
	Nodes Component = "nodes"
	// EtcdClients and Balancer are only Services.
	Balancer    Component = "apiserver-lb"
	EtcdClients Component = "etcd-client"
	HelmJob     Component = "helm"
)

const (
	// APIPort is the port of the Service in front of a tenant's API server.
	APIPort = 443
	// APIServerPort is where the API server itself listens.
	APIServerPort = 6443
	// AgentPort is where the agent serves the kubelet API.
	AgentPort = 10550
	// AgentProbePort is where the agent answers health probes.
	AgentProbePort = 10551
	// AgentOpenPort admits the tenant's pods, and they may dial it.
	AgentOpenPort = 10552
	// AgentFencedPort admits them too, but they may not dial it. By these two a new pod learns that its policies hold.
	AgentFencedPort = 10553
	// EtcdPort is where etcd serves its clients.
	EtcdPort = 2379
	// EtcdPeerPort is where its members talk to each other.
	EtcdPeerPort = 2380
)

// ServingPath is where an API server says that it takes requests. /readyz also waits for two hooks that sleep for a second, and
// then only add the built-in roles and priority classes that are missing.
const ServingPath = "/readyz?exclude=poststarthook/rbac/bootstrap-roles&exclude=poststarthook/scheduling/bootstrap-system-priority-classes"

const (
	// FrontProxyUser is the name under which the API server calls aggregated APIs.
	FrontProxyUser = "front-proxy-client"
	// MetricsService is the Service in the tenant's kube-system that leads its API server to the agent.
	MetricsService = "nestling-metrics"
	// AddressDomain ends each AddressName.
	AddressDomain = "kube-system.pod"
)

// AddressName returns a name, without the cluster's domain, that a tenant's CoreDNS resolves to any address.
func AddressName(address string) string {
	return strings.NewReplacer(".", "-", ":", "-").Replace(address) + "." + AddressDomain
}

// The longest suffix must still fit a DNS label, and a StatefulSet's name 52 characters.
const maxPlainNameLength = 40

// Cluster locates a tenant: it is the namespace and name of its Cluster API Cluster.
type Cluster struct {
	Namespace, Name string
}

// ID returns the tenant's ID.
func (c Cluster) ID() ID { return NewID(c.Namespace, c.Name) }

// ObjectName names a component's workload and Service. It starts with the cluster's name, unless that
// name could not start a Service's.
func (c Cluster) ObjectName(component Component) string {
	base := c.Name
	if len(base) > maxPlainNameLength || len(validation.IsDNS1035Label(base)) > 0 {
		base = "n-" + string(c.ID())
	}
	return base + "-" + string(component)
}

// ServiceHost returns the DNS name of a component's Service on the host.
func (c Cluster) ServiceHost(component Component) string {
	return c.ObjectName(component) + "." + c.Namespace + ".svc"
}

// Selector returns the labels that pick a component's pods.
func (c Cluster) Selector(component Component) map[string]string {
	return map[string]string{Label: string(c.ID()), ComponentLabel: string(component)}
}
