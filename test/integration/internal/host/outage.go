package host

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"sync"

	"nestling.example/nestling/internal/splice"
)

// Address returns where this process reaches a pod's port without the proxy.
func (h *Host) Address(podIP string, port int) string {
	return h.network.listening(netip.MustParseAddr(podIP), port)
}

// Outage can cut a manager that has a process of its own off from the host's API.
type Outage struct {
	mutex   sync.Mutex
	isOn    bool
	callers map[net.Conn]bool
}

// Set begins or ends the outage.
func (o *Outage) Set(isOn bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.isOn = isOn
	if isOn {
		for caller := range o.callers {
			_ = caller.Close()
		}
		clear(o.callers)
	}
}

func (o *Outage) admit(caller net.Conn) bool {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.callers == nil {
		o.callers = map[net.Conn]bool{}
	}
	o.callers[caller] = true
	return !o.isOn
}

// relay returns a URL that leads to the server's, except during the outage.
func (o *Outage) relay(ctx context.Context, server string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	go splice.Serve(ctx, listener, func(caller net.Conn) {
		if !o.admit(caller) {
			return
		}
		if api, err := net.Dial("tcp", strings.Trim(strings.TrimPrefix(server, "https://"), "/")); err == nil {
			splice.Join(caller, nil, api)
		}
	})
	return "https://" + listener.Addr().String(), nil
}
