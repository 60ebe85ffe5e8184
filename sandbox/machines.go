package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/sandbox/programs"
)

// StartMachine starts a machine that has a kubelet, containerd and kubeadm, and belongs to no cluster. It also loads, there and on
// the host, the images that a tenant of this version needs for dedicated nodes. A machine that runs only gets those.
func (s *Sandbox) StartMachine(ctx context.Context, machine node.Node, kubernetes string) error {
	return s.exclusively(ctx, func() error {
		if !s.member(machine).isRunning() {
			if err := s.bootMachine(ctx, s.member(machine), kubernetes); err != nil {
				return err
			}
		}
		onHost, hostErr := DedicatedImages(ctx, s.store, kubernetes)
		onMachine, machineErr := machineImages(ctx, s.store, kubernetes)
		if err := errors.Join(hostErr, machineErr); err != nil {
			return err
		}
		if err := s.loader(hostNodes...).loadAll(ctx, onHost); err != nil {
			return err
		}
		return s.loader(machine).loadAll(ctx, onMachine)
	})
}

func (s *Sandbox) bootMachine(ctx context.Context, machine member, kubernetes string) error {
	found, err := fetchTools(ctx, s.store, kubernetes)
	kubeadm, kubeadmErr := s.store.Kubernetes(ctx, kubernetes, "kubeadm")
	if err := errors.Join(err, kubeadmErr, machine.remove(ctx)); err != nil {
		return err
	}
	found.path = inside(s.store, filepath.Dir(kubeadm)) + ":" + found.path
	if err := s.boot(ctx, machine.Node, storedOptions(s.dir), found); err != nil {
		return errors.Join(err, machine.stop(context.WithoutCancel(ctx)))
	}
	return os.WriteFile(machine.pathFile(), []byte(found.path), 0o600)
}

// RemoveMachine ends a machine, and removes all that is on it.
func (s *Sandbox) RemoveMachine(ctx context.Context, machine node.Node) error {
	return s.exclusively(ctx, func() error { return s.member(machine).remove(ctx) })
}

// OnMachine returns a command that runs a shell script as that machine's root.
func (s *Sandbox) OnMachine(ctx context.Context, machine node.Node, script string) (*exec.Cmd, error) {
	pid, running := s.NodePID(machine)
	path, err := os.ReadFile(s.member(machine).pathFile())
	if !running || err != nil {
		return nil, fmt.Errorf("%s is not running; start it with `nestling sandbox machine start`", machine.Name)
	}
	command := exec.CommandContext(ctx, "nsenter", "--target", strconv.Itoa(pid), "--mount", "--net", "--pid", "--uts", "sh", "-ec", script)
	command.Env = []string{"PATH=" + string(path)}
	return command, nil
}

// machineImages describes what a real machine would pull when it joins a tenant.
func machineImages(ctx context.Context, store programs.Store, kubernetes string) (map[string]image.Spec, error) {
	dns := version.Nearest(kubernetes).CoreDNS
	official := func(name, tag string) string { return version.OfficialRegistry + "/" + name + ":" + tag }
	tunnel, tunnelErr := konnectivityStandIn(ctx, store, programs.ProxyAgent)
	proxy, proxyErr := kubeProxyStandIn(ctx, store, kubernetes)
	coreDNS, dnsErr := coreDNSStandIn(ctx, store, dns)
	pause, pauseErr := pauseStandIn(ctx, store)
	busybox, busyboxErr := Busybox(ctx, store)
	self, selfErr := os.Executable()
	ownImage, err := nestlingImage(self)
	return map[string]image.Spec{
		official(version.KonnectivityAgent, version.Konnectivity): tunnel,
		official("kube-proxy", kubernetes):                        proxy,

		coreDNSImage(dns): coreDNS, pauseImage: pause, BusyboxImage: busybox, ownImage: image.Nestling(self),
	}, errors.Join(tunnelErr, proxyErr, dnsErr, pauseErr, busyboxErr, selfErr, err)
}
