package node

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

const (
	uplinkName   = "eth0"
	bridgeFilter = "/proc/sys/net/bridge/bridge-nf-call-iptables"
)

// startNetwork gives the node its addresses and routes. A second node has inherited the first's network namespace.
func startNetwork(self Node, inherited *os.File) error {
	here, err := netlink.NewHandle()
	if err != nil {
		return err
	}
	defer here.Close()
	if err := configure(here, "lo", []string{LocalDNSIP + "/32"}); err != nil {
		return err
	}
	if self == First {
		err = linkToNowhere(here)
	} else {
		err = linkToFirst(here, self, netns.NsHandle(inherited.Fd()))
	}
	if err != nil {
		return fmt.Errorf("set up the node's network: %w", err)
	}
	// Without the first, traffic between two pods would bypass kube-proxy's rules.
	return errors.Join(os.WriteFile(bridgeFilter, []byte("1"), 0), os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0))
}

func linkToNowhere(here *netlink.Handle) error {
	if err := here.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: uplinkName}, PeerName: "nowhere"}); err != nil {
		return err
	}
	return errors.Join(
		configure(here, "nowhere", nil),
		configure(here, uplinkName, []string{IP + "/24", OutsideIP + "/32"}, netRoute{to: "0.0.0.0/0"}),
	)
}

// linkToFirst makes a cable to the first node. The kernel removes both ends when this node ends.
func linkToFirst(here *netlink.Handle, self Node, first netns.NsHandle) error {
	there, err := netlink.NewHandleAt(first)
	if err != nil {
		return err
	}
	defer there.Close()
	// The kernel may not have got round to the one of this node's last life.
	if stale, err := there.LinkByName(self.Name); err == nil {
		_ = there.LinkDel(stale)
	}
	cable := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: uplinkName}, PeerName: self.Name, PeerNamespace: netlink.NsFd(first)}
	if err := here.LinkAdd(cable); err != nil {
		return err
	}
	return errors.Join(
		configure(here, uplinkName, []string{self.IP + "/24"}, netRoute{to: IP + "/32"}, netRoute{to: "0.0.0.0/0", via: IP}),
		// Masquerading takes the address of the device that a packet leaves by.
		configure(there, self.Name, []string{IP + "/32"}, netRoute{to: self.IP + "/32"}, netRoute{to: self.PodRange, via: self.IP}),
	)
}

type netRoute struct{ to, via string }

// configure brings a device up, with these addresses and routes.
func configure(in *netlink.Handle, device string, addresses []string, routes ...netRoute) error {
	link, err := in.LinkByName(device)
	if err != nil {
		return err
	}
	err = in.LinkSetUp(link)
	for _, text := range addresses {
		address, _ := netlink.ParseAddr(text)
		err = errors.Join(err, in.AddrAdd(link, address))
	}
	for _, r := range routes {
		_, to, _ := net.ParseCIDR(r.to)
		added := &netlink.Route{LinkIndex: link.Attrs().Index, Dst: to, Gw: net.ParseIP(r.via)}
		if r.via == "" {
			added.Scope = netlink.SCOPE_LINK
		}
		err = errors.Join(err, in.RouteAdd(added))
	}
	return err
}
