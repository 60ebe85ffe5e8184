package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox/node"
)

// Options shape a new sandbox. What is left out is the default, or stays as it is in a sandbox that runs.
type Options struct {
	// Kubernetes is the host's version.
	Kubernetes string
	// Nodes is 1 or 2.
	Nodes int
	// IgnoreNetworkPolicies gives a host that, like many, stores them and does not enforce them.
	IgnoreNetworkPolicies bool
	// NodeLocalDNS has pods ask a cache on their node, at a link-local address.
	NodeLocalDNS bool
	// ServiceRange is a smaller one that starts where the usual one does.
	ServiceRange string
}

const optionsFile = "options.json"

var (
	hostNodes = []node.Node{node.First, node.Second}
	allNodes  = slices.Concat(hostNodes, node.Machines)
)

func (o Options) nodes() []node.Node { return hostNodes[:o.Nodes] }

// storedOptions returns those with which the sandbox in dir was started, or the defaults.
func storedOptions(dir string) Options {
	stored := Options{Kubernetes: version.Kubernetes, Nodes: 1}
	if _, running := node.PID(dir); running {
		content, _ := os.ReadFile(filepath.Join(dir, optionsFile))
		_ = json.Unmarshal(content, &stored)
	}
	return stored
}

// completeOptions fills in what was not asked for, and refuses what a running sandbox cannot take.
func completeOptions(dir string, asked Options) (_ Options, err error) {
	_, running := node.PID(dir)
	// The first release saved no options, and its sandbox's node and DNS cannot be brought up to date.
	if _, err := os.Stat(filepath.Join(dir, optionsFile)); running && errors.Is(err, os.ErrNotExist) {
		return Options{}, errors.New("an earlier Nestling has started this sandbox; run `nestling sandbox down` first")
	}
	stored := storedOptions(dir)
	wanted := Options{
		Nodes: cmp.Or(asked.Nodes, stored.Nodes), ServiceRange: cmp.Or(asked.ServiceRange, stored.ServiceRange),
		IgnoreNetworkPolicies: asked.IgnoreNetworkPolicies || stored.IgnoreNetworkPolicies,
		NodeLocalDNS:          asked.NodeLocalDNS || stored.NodeLocalDNS,
	}
	wanted.Kubernetes, err = version.Resolve(cmp.Or(asked.Kubernetes, stored.Kubernetes))
	if err != nil {
		return Options{}, fmt.Errorf("--kubernetes-version %w", err)
	}
	if wanted.Nodes < 1 || wanted.Nodes > len(hostNodes) {
		return Options{}, errors.New("--nodes must be 1 or 2")
	}
	stored.Nodes = max(stored.Nodes, wanted.Nodes)
	if running && wanted != stored {
		return Options{}, errors.New("the sandbox runs already, and only a node can be added to it; run `nestling sandbox down` first")
	}
	return wanted, nil
}

func (o Options) save(dir string) error {
	content, err := json.Marshal(o)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, optionsFile), content, 0o600))
}
