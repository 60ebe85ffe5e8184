package e2e

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/tunnel"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/test/harness"
)

const busybox = sandbox.BusyboxImage

// patience is long because many tenants start at once, on few cores. A passing test never waits it out.
var patience = 6 * time.Minute

// cluster is a host or a tenant, as seen from one namespace.
type cluster struct {
	harness.Cluster
	// domain is the cluster's DNS domain.
	domain string
}

const defaultDomain = "cluster.local"

var (
	unique   = harness.Unique
	squeezed = harness.Squeezed
	output   = harness.Output
)

func connect(file string) (*cluster, error) {
	connected, err := suite.Connect(file)
	return &cluster{connected, defaultDomain}, err
}

// using returns the cluster as the holder of a kubeconfig sees it.
func using(t testing.TB, kubeconfig string) *cluster {
	t.Helper()
	return &cluster{must(suite.Open(kubeconfig))(t), defaultDomain}
}

func (c cluster) in(namespace string) *cluster {
	c.Namespace = namespace
	return &c
}

func (c cluster) withEnv(variables ...string) *cluster {
	c.Env = variables
	return &c
}

func (c *cluster) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.Namespace, Name: name}
}

// showIfFailed prints the state of a host that is about to be removed.
func (c *cluster) showIfFailed(t testing.TB) {
	if c != nil && t.Failed() {
		state, _ := c.Try("get", "nodes,nestedclusters,nestedcontrolplanes,pods", "--all-namespaces", "-o", "wide")
		t.Log(state)
	}
}

// newNamespace returns the cluster as seen from a namespace that lasts as long as the test.
func (c *cluster) newNamespace(t testing.TB) *cluster {
	t.Helper()
	return c.createNamespace(t, unique("test"))
}

func (c *cluster) createNamespace(t testing.TB, name string) *cluster {
	t.Helper()
	c.addNamespace(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
	inside := c.in(name)
	inside.AwaitExists(t, "serviceaccount/default")
	return inside
}

// addNamespace removes it again when the test has passed.
func (c *cluster) addNamespace(t testing.TB, namespace *corev1.Namespace) {
	t.Helper()
	check(t, c.API.Create(t.Context(), namespace))
	t.Cleanup(func() {
		if !t.Failed() {
			// A tenant may be gone by now.
			ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
			defer cancel()
			_ = c.API.Delete(ctx, namespace)
		}
	})
}

// inline lets a manifest in a test be indented with tabs, and name the test image as BUSYBOX.
var inline = strings.NewReplacer("\t", "", "BUSYBOX", busybox)

func (c *cluster) tryApply(manifest string, flags ...string) (string, error) {
	return c.TryApply(inline.Replace(manifest), flags...)
}

func (c *cluster) apply(t testing.TB, manifest string) {
	t.Helper()
	must(c.tryApply(manifest))(t)
}

// awaitSuccess repeats a kubectl command until it succeeds, and returns what it printed.
func (c *cluster) awaitSuccess(t testing.TB, args ...string) string {
	t.Helper()
	return c.AwaitOutputContaining(t, "", args...)
}

func (c *cluster) awaitReady(t testing.TB, pod string) {
	t.Helper()
	c.AwaitCondition(t, "pod/"+pod, "Ready", "True/")
}

// awaitNone waits until kubectl get finds nothing.
func (c *cluster) awaitNone(t testing.TB, args ...string) {
	t.Helper()
	c.AwaitOutput(t, "", append([]string{"get", "--ignore-not-found", "-o", "name"}, args...)...)
}

// start runs a pod that does a shell script and then idles, and waits until it is ready.
func (c *cluster) start(t testing.TB, pod, script string, flags ...string) {
	t.Helper()
	args := append([]string{"run", pod, "--image", busybox}, flags...)
	c.Kubectl(t, append(args, "--", "sh", "-c", script+"\ntrap 'exit 0' TERM; sleep 86400 & wait")...)
	c.awaitReady(t, pod)
}

func (c *cluster) sh(t testing.TB, pod, script string) string {
	t.Helper()
	return c.Kubectl(t, "exec", pod, "--", "sh", "-c", script)
}

// stream starts a command that runs until ctx ends, and returns the lines that it prints.
func stream(t testing.TB, command *exec.Cmd) *bufio.Scanner {
	t.Helper()
	lines := bufio.NewScanner(must(command.StdoutPipe())(t))
	check(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	return lines
}

func nextLine(t testing.TB, lines *bufio.Scanner) string {
	t.Helper()
	if !lines.Scan() {
		t.Fatalf("the stream ended: %v", lines.Err())
	}
	return strings.TrimSpace(lines.Text())
}

// forward returns a loopback address that leads to a port of the selected pods until the test ends.
func (c *cluster) forward(t testing.TB, selector string, port int) string {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	target := tunnel.Target{Config: c.Config, Namespace: c.Namespace, Selector: selector, Port: port}
	go func() { _ = target.Serve(t.Context(), listener, func(err error) { fmt.Println("tunnel:", err) }) }()
	return listener.Addr().String()
}
