package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/workload"
)

const nodeIP = "10.0.0.1"

// network stands in for DNS and kube-proxy. It is an HTTPS proxy, which every program here honours. A pod's
// address stands for one on loopback, where each pod has its ports to itself.
type network struct {
	// octet keeps two hosts on one machine apart.
	octet byte
	last  atomic.Uint32
	// moved has the real address of a pod's port, for a program that cannot be told where to listen.
	moved   sync.Map
	objects atomic.Pointer[client.Reader]
}

func startNetwork(ctx context.Context) (*network, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	n := &network{octet: byte(1 + rand.IntN(250))}
	go func() { _ = http.Serve(listener, n) }()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	return n, errors.Join(os.Setenv("HTTPS_PROXY", "http://"+listener.Addr().String()), os.Unsetenv("NO_PROXY"), os.Unsetenv("no_proxy"))
}

func (n *network) newIP() netip.Addr {
	count := n.last.Add(1)
	return netip.AddrFrom4([4]byte{10, 244, byte(count / 250), byte(1 + count%250)})
}

func (n *network) loopback(pod netip.Addr) netip.Addr {
	return netip.AddrFrom4([4]byte{127, n.octet, pod.As4()[2], pod.As4()[3]})
}

// listening returns where a pod's port really is.
func (n *network) listening(pod netip.Addr, port int) string {
	if moved, found := n.moved.Load(netip.AddrPortFrom(pod, uint16(port))); found {
		return moved.(string)
	}
	return netip.AddrPortFrom(n.loopback(pod), uint16(port)).String()
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var server net.Conn
	address, err := n.resolve(r.Context(), r.Host)
	if err == nil {
		server, err = net.Dial("tcp", address)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	caller, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()
	fmt.Fprint(caller, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(server, buffered); _ = server.Close() }()
	_, _ = io.Copy(caller, server)
}

// resolve takes a pod's address or a Service's name, with a port.
func (n *network) resolve(ctx context.Context, address string) (string, error) {
	if pod, err := netip.ParseAddrPort(address); err == nil && pod.Addr().Is4() {
		return n.listening(pod.Addr(), int(pod.Port())), nil
	}
	name, port, _ := net.SplitHostPort(address)
	labels, objects := strings.Split(name, "."), n.objects.Load()
	if len(labels) != 3 || labels[2] != "svc" || objects == nil {
		return "", fmt.Errorf("%s is no Service", name)
	}
	var (
		service corev1.Service
		pods    corev1.PodList
	)
	err := (*objects).Get(ctx, client.ObjectKey{Namespace: labels[1], Name: labels[0]}, &service)
	if err == nil && len(service.Spec.Selector) > 0 {
		err = (*objects).List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector))
	}
	for _, pod := range pods.Items {
		ip, parseErr := netip.ParseAddr(pod.Status.PodIP)
		serves := parseErr == nil && pod.DeletionTimestamp == nil && (workload.IsReady(&pod) || service.Spec.PublishNotReadyAddresses)
		for _, offered := range service.Spec.Ports {
			if serves && strconv.Itoa(int(offered.Port)) == port {
				return n.listening(ip, portOf(pod.Spec.Containers[0], offered.TargetPort)), nil
			}
		}
	}
	return "", errors.Join(err, fmt.Errorf("%s has no endpoint", address))
}

func portOf(container corev1.Container, port intstr.IntOrString) int {
	for _, named := range container.Ports {
		if port.Type == intstr.String && named.Name == port.StrVal {
			return int(named.ContainerPort)
		}
	}
	return port.IntValue()
}
