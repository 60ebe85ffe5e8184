package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"nestling.example/nestling/sandbox/node"
)

func (s *Sandbox) member(self node.Node) member {
	if self == node.First {
		return member{self, s.dir}
	}
	return member{self, filepath.Join(s.dir, self.Name)}
}

func (s *Sandbox) keys() keys { return keys{sandbox: s.name, dir: s.dir} }

// boot starts a node, and returns when it has registered and takes images. A first node begins a new
// sandbox. A second goes on with what it had, as after a reboot.
func (s *Sandbox) boot(ctx context.Context, self node.Node, options Options, found tools) error {
	fmt.Fprintln(s.progress, "Starting the node", self.Name)
	booting := s.member(self)
	plan := node.Plan{
		Node: self, StateDir: booting.dir, ProgramsDir: s.store.Dir, Path: found.path, Daemons: options.daemons(self),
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
	err = booting.writeSettings(options, found)
	if !self.IsMachine() {
		err = errors.Join(err, s.keys().writeCredentials(booting), options.save(s.dir))
	}
	if err != nil {
		return err
	}
	ended, err := node.Start(plan, inherited, "sandbox", "init")
	// While we hold the proxy's socket open, a connection to a node that has died would hang.
	if err := errors.Join(err, inherited.Close()); err != nil {
		return err
	}
	host, err := s.Client()
	if err != nil {
		return err
	}
	return booting.await(ctx, host, ended)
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
	if err := errors.Join(os.Mkdir(s.dir, 0o700), s.keys().writeAuthorities(proxy)); err != nil {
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
