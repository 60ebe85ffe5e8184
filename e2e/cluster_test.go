package e2e

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/scheme"
	"nestling.example/nestling/internal/tunnel"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/test/testcondition"
)

const (
	busybox = sandbox.BusyboxImage
	// patience is long because many tenants start at once, on few cores. A passing test never waits it out.
	patience = 6 * time.Minute
)

// cluster is a host or a tenant, as seen from one namespace.
type cluster struct {
	client.Client
	kinds      *restmapper.DeferredDiscoveryRESTMapper
	config     *rest.Config
	kubeconfig string
	namespace  string
	env        []string
	// domain is the cluster's DNS domain.
	domain string
}

func connect(kubeconfig string) (*cluster, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.Timeout = -1, 30*time.Second
	served, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	api, err := client.New(config, client.Options{Scheme: scheme.New()})
	kinds := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(served))
	return &cluster{Client: api, kinds: kinds, config: config, kubeconfig: kubeconfig, namespace: "default", domain: "cluster.local"}, err
}

func (c cluster) in(namespace string) *cluster {
	c.namespace = namespace
	return &c
}

func (c cluster) withEnv(variables ...string) *cluster {
	c.env = variables
	return &c
}

func (c *cluster) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.namespace, Name: name}
}

// showIfFailed prints the state of a host that is about to be removed.
func (c *cluster) showIfFailed(t testing.TB) {
	if c != nil && t.Failed() {
		state, _ := c.try("get", "nodes,nestedclusters,nestedcontrolplanes,pods", "--all-namespaces", "-o", "wide")
		t.Log(state)
	}
}

func unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:5]) }

// newNamespace returns the cluster as seen from a namespace that lasts as long as the test.
func (c *cluster) newNamespace(t testing.TB) *cluster {
	t.Helper()
	return c.createNamespace(t, unique("test"))
}

func (c *cluster) createNamespace(t testing.TB, name string) *cluster {
	t.Helper()
	c.kubectl(t, "create", "namespace", name)
	t.Cleanup(func() {
		if !t.Failed() {
			_, _ = c.try("delete", "namespace", name, "--wait=false", "--request-timeout=5s")
		}
	})
	inside := c.in(name)
	inside.awaitExists(t, "serviceaccount/default")
	return inside
}

func (c *cluster) program(ctx context.Context, path string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, path, args...)
	// Most commands end within a second, and would spend much of it collecting garbage.
	command.Env = append(append(os.Environ(), "KUBECONFIG="+c.kubeconfig, "KUBECACHEDIR="+c.kubeconfig+".cache", "GOGC=800"), c.env...)
	return command
}

func (c *cluster) command(ctx context.Context, args ...string) *exec.Cmd {
	return c.program(ctx, kubectlProgram, append([]string{"--namespace", c.namespace}, args...)...)
}

// output runs a command. Its error holds all that the command printed.
func output(command *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w\n%s%s", filepath.Base(command.Path), strings.Join(command.Args[1:], " "), err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

func (c *cluster) tryWithInput(input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	command := c.command(ctx, args...)
	command.Stdin = strings.NewReader(input)
	return output(command)
}

func (c *cluster) try(args ...string) (string, error) { return c.tryWithInput("", args...) }

func (c *cluster) kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return must(c.try(args...))(t)
}

func (c *cluster) tryNestling(args ...string) (string, error) {
	return output(c.program(context.Background(), nestling, append([]string{"--namespace", c.namespace}, args...)...))
}

func (c *cluster) nestling(t testing.TB, args ...string) string {
	t.Helper()
	return must(c.tryNestling(args...))(t)
}

// inline lets a manifest in a test be indented with tabs, and name the test image as BUSYBOX.
var inline = strings.NewReplacer("\t", "", "BUSYBOX", busybox)

func (c *cluster) tryApply(manifest string, flags ...string) (string, error) {
	return c.tryWithInput(inline.Replace(manifest), append([]string{"apply", "-f", "-"}, flags...)...)
}

func (c *cluster) apply(t testing.TB, manifest string) {
	t.Helper()
	must(c.tryApply(manifest))(t)
}

func (c *cluster) patch(t testing.TB, object, patch string) {
	t.Helper()
	c.kubectl(t, "patch", object, "--type=merge", "-p", patch)
}

func (c *cluster) get(t testing.TB, object, jsonPath string) string {
	t.Helper()
	return must(c.field(object, jsonPath))(t)
}

func same(got, want string) bool { return got == want }

// await repeats a kubectl command until it prints exactly want.
func (c *cluster) await(t testing.TB, want string, args ...string) {
	t.Helper()
	c.awaitMatch(t, same, want, args)
}

// awaitContaining is for a part of a longer text, such as a log. It returns the whole.
func (c *cluster) awaitContaining(t testing.TB, want string, args ...string) string {
	t.Helper()
	return c.awaitMatch(t, strings.Contains, want, args)
}

// awaitSuccess repeats a kubectl command until it succeeds, and returns what it printed.
func (c *cluster) awaitSuccess(t testing.TB, args ...string) string {
	t.Helper()
	return c.awaitContaining(t, "", args...)
}

func (c *cluster) awaitMatch(t testing.TB, matches func(got, want string) bool, want string, args []string) (got string) {
	t.Helper()
	eventually(t, func() (err error) {
		if got, err = c.try(args...); err == nil && !matches(got, want) {
			err = fmt.Errorf("kubectl %s: got %q, want %q", strings.Join(args, " "), got, want)
		}
		return err
	})
	return got
}

// awaitField waits until a JSONPath of an object, such as "pod/web", is exactly want. It asks the API itself,
// because polling with kubectl would take the CPU from what is being waited for.
func (c *cluster) awaitField(t testing.TB, object, jsonPath, want string) {
	t.Helper()
	eventually(t, func() error { return c.fieldIs(object, jsonPath, want) })
}

// awaitFieldContaining is for a part of a longer text, such as a message.
func (c *cluster) awaitFieldContaining(t testing.TB, object, jsonPath, want string) {
	t.Helper()
	eventually(t, func() error { return c.fieldContains(object, jsonPath, want) })
}

func (c *cluster) fieldIs(object, jsonPath, want string) error {
	return c.fieldMatches(same, object, jsonPath, want)
}

func (c *cluster) fieldContains(object, jsonPath, want string) error {
	return c.fieldMatches(strings.Contains, object, jsonPath, want)
}

func (c *cluster) fieldMatches(matches func(got, want string) bool, object, jsonPath, want string) error {
	got, err := c.field(object, jsonPath)
	if err == nil && !matches(got, want) {
		err = fmt.Errorf("%s in %s: %s is %q, want %q", object, c.namespace, jsonPath, got, want)
	}
	return err
}

// named returns an object with nothing but its kind and name.
func (c *cluster) named(object string) (*unstructured.Unstructured, error) {
	resource, name, _ := strings.Cut(object, "/")
	kinds, err := c.kinds.KindsFor(schema.ParseGroupResource(resource).WithVersion(""))
	if err != nil {
		c.kinds.Reset()
		return nil, err
	}
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(kinds[0])
	found.SetNamespace(c.namespace)
	found.SetName(name)
	return found, nil
}

func (c *cluster) field(object, jsonPath string) (string, error) {
	found, err := c.named(object)
	if err != nil {
		return "", err
	}
	if err := c.Get(context.Background(), client.ObjectKeyFromObject(found), found); err != nil {
		return "", err
	}
	var text strings.Builder
	path := jsonpath.New("").AllowMissingKeys(true)
	if err := path.Parse(jsonPath); err != nil {
		return "", err
	}
	err = path.Execute(&text, found.Object)
	return text.String(), err
}

// awaitCondition waits until a condition is as wanted. See testcondition.Matches for the forms of want.
func (c *cluster) awaitCondition(t testing.TB, object, condition, want string) {
	t.Helper()
	eventually(t, func() error {
		return c.fieldMatches(testcondition.Matches, object, testcondition.Path(condition), want)
	})
}

func (c *cluster) awaitExists(t testing.TB, object string) {
	t.Helper()
	c.awaitField(t, object, "", "")
}

func (c *cluster) awaitReady(t testing.TB, pod string) {
	t.Helper()
	c.awaitCondition(t, "pod/"+pod, "Ready", "True/")
}

// awaitGone waits until kubectl get finds nothing.
func (c *cluster) awaitGone(t testing.TB, args ...string) {
	t.Helper()
	eventually(t, func() error {
		got, err := c.try(append([]string{"get", "--ignore-not-found", "-o", "name"}, args...)...)
		if got != "" {
			err = fmt.Errorf("still there: %s", got)
		}
		return err
	})
}

// start runs a pod that does a shell script and then idles, and waits until it is ready.
func (c *cluster) start(t testing.TB, pod, script string, flags ...string) {
	t.Helper()
	args := append([]string{"run", pod, "--image", busybox}, flags...)
	c.kubectl(t, append(args, "--", "sh", "-c", script+"\ntrap 'exit 0' TERM; sleep 86400 & wait")...)
	c.awaitReady(t, pod)
}

func (c *cluster) sh(t testing.TB, pod, script string) string {
	t.Helper()
	return c.kubectl(t, "exec", pod, "--", "sh", "-c", script)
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
	target := tunnel.Target{Config: c.config, Namespace: c.namespace, Selector: selector, Port: port}
	go func() { _ = target.Serve(t.Context(), listener, func(err error) { fmt.Println("tunnel:", err) }) }()
	return listener.Addr().String()
}
