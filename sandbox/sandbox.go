// Package sandbox is a real Kubernetes host that needs no Docker, for trying and testing
// Nestling. The provider's own packages do not import it.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/scheme"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/sandbox/programs"
)

const (
	// HomeVariable names the folder of all sandboxes and their programs.
	HomeVariable = "NESTLING_HOME"
	// DefaultName is the sandbox that commands use unless they are given another.
	DefaultName = "default"
	// BusyboxImage is in every sandbox.
	BusyboxImage = "nestling.test/busybox:local"
)

const advice = "on another system, run it in a Linux virtual machine, or use any Kubernetes cluster as the host"

// Sandbox is one host, which may or may not be running.
type Sandbox struct {
	store    programs.Store
	name     string
	dir      string
	progress io.Writer
}

// Open returns the sandbox of this name. It tells progress what it is doing.
func Open(name string, progress io.Writer) (*Sandbox, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("the sandbox needs Linux; " + advice)
	}
	if os.Geteuid() != 0 {
		return nil, errors.New(`the sandbox runs a real kubelet, and so needs root; run the command again after: sudo env PATH="$PATH"` +
			", or use any Kubernetes cluster as the host")
	}
	if len(validation.IsDNS1123Label(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name a sandbox; use lower-case letters, digits and dashes", name)
	}
	store, err := Programs(progress)
	return &Sandbox{store: store, name: name, dir: filepath.Join(filepath.Dir(store.Dir), "sandboxes", name), progress: progress}, err
}

// Programs returns the store that all sandboxes share.
func Programs(progress io.Writer) (programs.Store, error) {
	home, err := homeDir()
	return programs.Store{Dir: filepath.Join(home, "programs"), Progress: progress}, err
}

func homeDir() (string, error) {
	if home := os.Getenv(HomeVariable); home != "" {
		return filepath.Abs(home)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; set %s", err, HomeVariable)
	}
	return filepath.Join(cache, "nestling"), nil
}

// Dir is the folder of the sandbox's state. It goes with the sandbox.
func (s *Sandbox) Dir() string { return s.dir }

// KubeconfigFile is the path of the host admin's kubeconfig.
func (s *Sandbox) KubeconfigFile() string { return filepath.Join(s.dir, "kubeconfig") }

// Client returns the host admin's client.
func (s *Sandbox) Client() (client.Client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", s.KubeconfigFile())
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return client.New(config, client.Options{Scheme: scheme.New()})
}

// NodePID returns a node's first process. Killing it is a power cut for that node.
func (s *Sandbox) NodePID(self node.Node) (pid int, running bool) { return s.member(self).pid() }

// RuntimeSocket is the path of a running node's containerd.
func (s *Sandbox) RuntimeSocket(self node.Node) string { return s.member(self).runtimeSocket() }

// PID returns the first node's first process, or an error that says how to start it.
func (s *Sandbox) PID() (int, error) {
	pid, running := s.NodePID(node.First)
	if !running {
		return 0, fmt.Errorf("the sandbox %q is not running; start it with `nestling sandbox up`", s.name)
	}
	return pid, nil
}

// Up starts the nodes that do not run, and returns once the parts are installed and ready. In a running
// sandbox it replaces the manager with this program.
func (s *Sandbox) Up(ctx context.Context, asked Options, parts ...string) error {
	for _, part := range parts {
		if !slices.Contains(allParts, part) {
			return fmt.Errorf("there is no part %q; choose among %s", part, strings.Join(allParts, ", "))
		}
	}
	return s.exclusively(ctx, func() error { return s.up(ctx, asked, parts) })
}

func (s *Sandbox) up(ctx context.Context, asked Options, parts []string) error {
	options, err := completeOptions(s.dir, asked)
	if err != nil {
		return err
	}
	if !s.member(node.First).isRunning() {
		if err := node.CheckMachine(s.dir); err != nil {
			return err
		}
	}
	found, err := fetchTools(ctx, s.store, options.Kubernetes)
	if err != nil {
		return err
	}
	plain, err := basics(ctx, s.store, options.Kubernetes)
	if err != nil {
		return err
	}
	for _, self := range options.nodes() {
		if s.member(self).isRunning() {
			continue
		}
		if err := s.boot(ctx, self, options, found); err != nil {
			// The logs stay, for the user to read.
			return errors.Join(err, s.member(self).stop(context.WithoutCancel(ctx)))
		}
	}
	return s.installParts(ctx, plain, parts)
}

// Down ends the sandbox and removes its state, however it was left.
func (s *Sandbox) Down(ctx context.Context) error {
	return s.exclusively(ctx, func() error { return s.remove(ctx) })
}

func (s *Sandbox) remove(ctx context.Context) error {
	for _, self := range allNodes {
		if err := s.member(self).stop(ctx); err != nil {
			return err
		}
	}
	return os.RemoveAll(s.dir)
}

func (s *Sandbox) exclusively(ctx context.Context, do func() error) error {
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(s.dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	return do()
}
