package e2e

import (
	"net"
	"strings"
	"testing"
	"time"

	"nestling.example/nestling/internal/tunnel"
)

func TestConnectTunnelsThroughTheHost(t *testing.T) {
	t.Parallel()
	dev := alpha(t).newNamespace(t)
	dev.start(t, "web", "")
	said := dev.home.Nestling(t, "connect", "alpha", "--", suite.Kubectl, "exec", "-n", dev.Namespace, "web", "--", "echo", "hi")
	equal(t, "an exec", said, "hi")
	refused(dev.home.TryNestling("connect", "alpha", "--", "sh", "-c", "exit 9"))(t, " 9\n")

	export := nextLine(t, stream(t, dev.home.Program(t.Context(), suite.Nestling, "connect", "alpha", "-n", dev.home.Namespace)))
	tunnelled := must(connect(strings.TrimPrefix(export, "export KUBECONFIG=")))(t)
	direct := tunnelled.Config.Proxy == nil && strings.HasPrefix(tunnelled.Config.Host, "https://127.0.0.1:")
	equal(t, "it uses no other route", direct, true)
	tunnelled.in(dev.Namespace).awaitReady(t, "web")
}

func TestATunnelSaysWhyItsPodDoesNotAnswer(t *testing.T) {
	t.Parallel()
	plain := host.newNamespace(t)
	plain.start(t, "deaf", "")
	listener := must((&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	complaints := make(chan error, 1)
	target := tunnel.Target{Config: host.Config, Namespace: plain.Namespace, Port: 9}
	go func() { _ = target.Serve(t.Context(), listener, func(err error) { complaints <- err }) }()
	defer must((&net.Dialer{}).DialContext(t.Context(), "tcp", listener.Addr().String()))(t).Close()
	select {
	case err := <-complaints:
		contains(t, err.Error(), "reach the pod deaf", "connection refused")
	case <-time.After(patience):
		t.Error("it said nothing")
	}
}

func TestCreateNamesAnImageThatCannotBePulled(t *testing.T) {
	needsSandbox(t) // Any other host would ask the real registry.
	t.Parallel()
	refused(tempHome(t).TryNestling("create", "dev", "--kubernetes-version", kubernetes+"99", "--wait"))(t,
		"✓ etcd", "cannot pull the image registry.k8s.io/kube-apiserver:"+kubernetes+"99", "spec.imageRepository")
}
