package doctor

import (
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/splice"
	"nestling.example/nestling/manager/netprobe"
	"nestling.example/nestling/tenant"
)

const (
	probePort   = 8080
	dialTimeout = 2 * time.Second
)

// Probe does one action inside a throwaway pod. Nestling's image has no shell to do it with.
func Probe(ctx context.Context, action, target string) error {
	switch action {
	case "serve":
		listener, err := net.Listen("tcp", target)
		if err != nil {
			return err
		}
		splice.Serve(ctx, listener, func(net.Conn) {})
		return context.Cause(ctx)
	case "dial":
		connection, err := net.DialTimeout("tcp", target, dialTimeout)
		if err != nil {
			fmt.Print(closed)
			return nil //nolint:nilerr // The exit code is about the exec, and the output about the dial.
		}
		fmt.Print(open)
		return connection.Close()
	case "resolve":
		_, err := net.DefaultResolver.LookupHost(ctx, target)
		return err
	case "nameservers":
		servers, err := tenant.HostNameservers()
		fmt.Print(strings.Join(servers, " "))
		return err
	case netprobe.Action:
		dialer := netprobe.Dialer{
			Dial: new(net.Dialer).DialContext, Patience: netprobe.Patience, ReportFile: corev1.TerminationMessagePathDefault,
		}
		return dialer.Run(ctx, target)
	case "write":
		return os.WriteFile(target, []byte("nestling"), 0o600)
	}
	return fmt.Errorf("there is no probe %q", action)
}

const open, closed = "open", "closed"
