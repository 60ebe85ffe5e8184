// Package netcheck lets a new pod wait until the host's network plugin has taken note of it. Some plugins do so only
// once the kubelet has reported the pod's address. Until then the pod is not fenced, and the tenant's other pods refuse it.
package netcheck

import (
	"context"
	"net"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"nestling.example/nestling/tenant"
)

const (
	// maxWait ends the wait while the agent is down, so that pods still come back with their node.
	maxWait     = time.Minute
	dialTimeout = 500 * time.Millisecond
	interval    = 100 * time.Millisecond
)

// Await returns once the policies hold for the calling pod, or on a host that ignores them. If they leave
// all of the agent's ports open, it can only tell that the agent's node knows the pod.
func Await(ctx context.Context, agentIP string, agentIsOpen bool) {
	dialer := net.Dialer{Timeout: dialTimeout}
	reaches := func(port int) bool {
		connection, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(agentIP, strconv.Itoa(port)))
		if err == nil {
			_ = connection.Close()
		}
		return err == nil
	}
	_ = wait.PollUntilContextTimeout(ctx, interval, maxWait, true, func(context.Context) (bool, error) {
		return isSettled(reaches, agentIsOpen), nil
	})
}

func isSettled(reaches func(port int) bool, agentIsOpen bool) bool {
	// The agent has long had its policy, which closes the probes' port to every pod.
	return reaches(tenant.AgentOpenPort) && (agentIsOpen || !reaches(tenant.AgentFencedPort) || reaches(tenant.AgentProbePort))
}
