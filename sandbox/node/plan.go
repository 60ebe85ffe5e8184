// Package node runs a Kubernetes node inside Linux namespaces of its own. Its first process is PID 1
// there, so that when it ends, for whatever reason, the kernel ends every other and drops every mount.
package node

import "slices"

// The sandbox's addresses. They exist only inside its network namespaces.
const (
	// IP is the first node's.
	IP           = "10.99.0.1"
	PodRange     = "10.244.0.0/20"
	ServiceRange = "10.96.0.0/16"
	DNSIP        = "10.96.0.10"
	// OutsideIP is the first node's too. It is in no private range, and so stands in for the internet.
	OutsideIP = "203.0.113.1"
	// LocalDNSIP is every node's, for a node-local DNS cache.
	LocalDNSIP = "169.254.20.10"
)

// Node is one of a sandbox's nodes.
type Node struct{ Name, IP, PodRange, Zone string }

// First runs the control plane beside its pods. Second is an optional worker.
var (
	First  = Node{"sandbox", IP, "10.244.0.0/21", "sandbox-a"}
	Second = Node{"sandbox-2", "10.99.0.2", "10.244.8.0/21", "sandbox-b"}
)

// Machines are no nodes of the host. They are there to join a tenant, and their pods have addresses of its default range.
var Machines = []Node{
	{Name: "machine-1", IP: "10.99.1.1", PodRange: "10.244.65.0/24"}, {Name: "machine-2", IP: "10.99.2.1", PodRange: "10.244.66.0/24"},
}

// IsMachine reports whether it is one of those.
func (n Node) IsMachine() bool { return slices.Contains(Machines, n) }

// Where a node sees its folders. Fixed paths keep the user's folder name out of flags and mount options.
const (
	StatePath    = "/run/nestling/state"
	ProgramsPath = "/run/nestling/programs"
)

// Plan is what a node's first process needs to know.
type Plan struct {
	Node                  Node
	StateDir, ProgramsDir string
	// Path is the daemons' PATH.
	Path    string
	Daemons []Daemon
	// Kubeconfig is the admin's, inside the node.
	Kubeconfig string
	// Password guards the first node's proxy, since any user of the machine can reach loopback.
	Password string
}

// Daemon is a program that the node keeps running.
type Daemon struct {
	Command []string
	// NeedsAPI holds it back until the API server is ready.
	NeedsAPI bool
}

// RuntimeSocket is where containerd listens inside a node.
const RuntimeSocket = "/run/containerd/containerd.sock"
