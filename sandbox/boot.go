package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/sandbox/node"
)

const bootTimeout = 3 * time.Minute

// nodeDir holds a node's state. The first node's is the sandbox's own folder.
func (s *Sandbox) nodeDir(self node.Node) string {
	if self == node.First {
		return s.dir
	}
	return s.path(self.Name)
}

// boot starts a node, and returns when it has registered and takes images. A first node begins a new
// sandbox. A second goes on with what it had, as after a reboot.
func (s *Sandbox) boot(ctx context.Context, self node.Node, options Options, found tools) error {
	s.say("Starting the node %s", self.Name)
	plan := node.Plan{
		Node: self, StateDir: s.nodeDir(self), ProgramsDir: s.store.Dir, Path: found.path, Daemons: options.daemons(self),
		Kubeconfig: node.StatePath + "/admin.conf", Password: rand.Text(),
	}
	prepare := s.prepareSecond
	if self == node.First {
		prepare = s.prepareFirst
	}
	inherited, err := prepare(ctx, plan)
	if err != nil {
		return err
	}
	defer inherited.Close()
	if err = s.writeSettings(self, options, found); !self.IsMachine() {
		err = errors.Join(err, s.writeCredentials(self), s.saveOptions(options))
	}
	if err != nil {
		return err
	}
	ended, err := node.Start(plan, inherited, "sandbox", "init")
	// While we hold the proxy's socket open, a connection to a node that has died would hang.
	if err := errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	return s.awaitNode(ctx, self, ended)
}

// prepareFirst returns the socket for the node's proxy.
func (s *Sandbox) prepareFirst(ctx context.Context, plan node.Plan) (*os.File, error) {
	if err := s.remove(ctx); err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	proxy := url.URL{Scheme: "http", User: url.UserPassword("nestling", plan.Password), Host: listener.Addr().String()}
	if err := errors.Join(os.Mkdir(s.dir, 0o700), s.writeAuthorities(proxy)); err != nil {
		return nil, err
	}
	return listener.File()
}

// prepareSecond returns the first node's network namespace.
func (s *Sandbox) prepareSecond(ctx context.Context, plan node.Plan) (*os.File, error) {
	first, err := s.PID()
	if err := errors.Join(err, node.Stop(ctx, plan.StateDir)); err != nil {
		return nil, err
	}
	return os.Open(fmt.Sprintf("/proc/%d/ns/net", first))
}

func (s *Sandbox) writeSettings(self node.Node, options Options, found tools) (err error) {
	for _, folder := range []string{"lib", "log", "cni", "kubelet.d"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(s.nodeDir(self), folder), 0o755))
	}
	values := map[string]string{"CNI_DIR": found.cniDir, "POD_RANGE": self.PodRange, "NAMESERVER": node.DNSIP, "PAUSE_IMAGE": pauseImage}
	if self.IsMachine() {
		values["NAMESERVER"] = node.OutsideIP // Nothing answers there, so it knows only the names in its /etc/hosts.
	} else if options.NodeLocalDNS {
		values["NAMESERVER"] = node.LocalDNSIP
	}
	for name, target := range map[string]string{
		"containerd.toml": "containerd.toml", "resolv.conf": "resolv.conf", "Corefile": "Corefile", "cni.json": "cni/pods.conflist",
		"kubelet-host.yaml": "kubelet.yaml", "kubelet.yaml": "kubelet.d/sandbox.conf",
	} {
		content, expandErr := expand(name, values)
		err = errors.Join(err, expandErr, os.WriteFile(filepath.Join(s.nodeDir(self), target), content, 0o644))
	}
	return err
}

func (s *Sandbox) awaitNode(ctx context.Context, self node.Node, ended <-chan struct{}) error {
	host, err := s.Client()
	if err != nil {
		return err
	}
	logs := filepath.Join(s.nodeDir(self), "log")
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, bootTimeout, true, func(ctx context.Context) (bool, error) {
		select {
		case <-ended:
			log, _ := os.ReadFile(filepath.Join(logs, "init.log"))
			log = bytes.TrimSpace(log)
			return false, errors.New(strings.TrimPrefix(string(log[bytes.LastIndexByte(log, '\n')+1:]), "error: "))
		default:
			_, noRuntime := os.Stat(s.RuntimeSocket(self))
			return noRuntime == nil && (self.IsMachine() || host.Get(ctx, client.ObjectKey{Name: self.Name}, &corev1.Node{}) == nil), nil
		}
	})
	if err != nil {
		return fmt.Errorf("the node %s did not start (its logs are in %s): %w", self.Name, logs, err)
	}
	return nil
}
