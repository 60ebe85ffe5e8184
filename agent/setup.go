package agent

import (
	"context"
	"os"

	"nestling.example/nestling/agent/internal/netcheck"
	"nestling.example/nestling/agent/internal/pods/hostpod"
)

// Setup is the work of the hidden init container in a tenant's pod.
type Setup struct {
	// AgentIP, if set, is where the pod checks that the host enforces its NetworkPolicies.
	AgentIP string
	// AgentIsOpen is set if they let the pod dial every port of the agent.
	AgentIsOpen bool
	// HostNamespace, if set, is replaced by Domain in the pod's full name.
	HostNamespace, Domain string
}

// Run does that work.
func (s Setup) Run(ctx context.Context) error {
	if s.AgentIP != "" {
		netcheck.Await(ctx, s.AgentIP, s.AgentIsOpen)
	}
	if s.HostNamespace == "" {
		return nil
	}
	content, err := os.ReadFile("/etc/hosts")
	if err != nil {
		return err
	}
	return os.WriteFile(hostpod.HostsCopy, []byte(hostpod.Hosts(string(content), s.HostNamespace, s.Domain)), 0o644)
}
