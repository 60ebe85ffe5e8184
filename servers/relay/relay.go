// Package relay runs on each dedicated node, and carries its pods' connections to the front.
package relay

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/vishvananda/netlink"
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"

	"nestling.example/nestling/internal/splice"
	"nestling.example/nestling/tenant"
)

const handshakeTimeout = 10 * time.Second

// Relay leads a node's pods to the API. They dial an IP address, and so name no server by which a Gateway could route them, nor
// can an endpoint be a load balancer's name. So it wraps their TLS in its own, which the front takes off again.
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
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(tenant.RelayIP, strconv.Itoa(tenant.InnerAPIServerPort)))
	if err != nil {
		return err
	}
	splice.Serve(ctx, listener, func(caller net.Conn) {
		if front, err := r.dial(ctx); err != nil {
			klog.FromContext(ctx).Error(err, "Cannot reach the control plane")
		} else {
			splice.Join(caller, nil, front)
		}
	})
	return nil
}

func (r *Relay) dial(ctx context.Context) (net.Conn, error) {
	roots, err := cert.NewPool(r.CAFile)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS13, RootCAs: roots, NextProtos: []string{tenant.RelayProtocol}}
	return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: handshakeTimeout}, Config: config}).DialContext(ctx, "tcp", r.Server)
}
