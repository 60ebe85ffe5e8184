// Package relay runs on each dedicated node, and carries its pods' connections to the front.
package relay

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/vishvananda/netlink"
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"

	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/internal/splice"
	"nestling.example/nestling/tenant"
)

const handshakeTimeout = 10 * time.Second

// Relay leads a node's pods to the API. Pods dial an IP address, so their handshake has no server name for a Gateway to route by,
// and a Service's endpoint cannot be a load balancer's name. So the relay wraps their TLS in its own, which the front removes.
type Relay struct {
	// Server is the tenant's endpoint, with its port.
	Server, CAFile string
}

// Run gives the node the relay's address, and serves until the context ends.
func (r *Relay) Run(ctx context.Context) error {
	loopback, err := netlink.LinkByName("lo")
	if err == nil {
		// With this scope the node never sends from it.
		const scopeHost = 254
		err = netlink.AddrReplace(loopback, &netlink.Addr{IPNet: netlink.NewIPNet(net.ParseIP(tenant.RelayIP).To4()), Scope: scopeHost})
	}
	if err != nil {
		return fmt.Errorf("give the node the address %s: %w", tenant.RelayIP, err)
	}
	return serve.All(ctx, serve.TCP(tenant.RelayIP, tenant.InnerAPIServerPort, r.carry))
}

func (r *Relay) carry(ctx context.Context, caller net.Conn) {
	front, err := r.dial(ctx)
	if err != nil {
		klog.FromContext(ctx).Error(err, "Cannot reach the control plane")
		return
	}
	splice.Join(caller, nil, front)
}

func (r *Relay) dial(ctx context.Context) (net.Conn, error) {
	roots, err := cert.NewPool(r.CAFile)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: roots, NextProtos: []string{tenant.RelayProtocol}}
	return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: handshakeTimeout}, Config: config}).DialContext(ctx, "tcp", r.Server)
}
