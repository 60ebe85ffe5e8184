// Package sandbox is a real one-node Kubernetes host that needs no Docker, for trying and testing
// Nestling. Only the command line and tests import it.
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
	// IgnoreNetworkPolicies starts a host that, like many, stores them and does not enforce them.
	IgnoreNetworkPolicies bool
	// ServiceRange, if set, is a smaller one that starts where the usual one does.
	ServiceRange string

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
		return nil, errors.New(`the sandbox runs a real kubelet, and so needs root; run the command again after: sudo env PATH="$PATH"` + ", or use any Kubernetes cluster as the host")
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

// PID returns the sandbox's first process, or an error that says how to start it.
func (s *Sandbox) PID() (int, error) {
	pid, running := node.PID(s.dir)
	if !running {
		return 0, fmt.Errorf("the sandbox %q is not running; start it with `nestling sandbox up`", s.name)
	}
	return pid, nil
}

// Up starts the sandbox unless it runs, and returns once the parts are installed and ready. In a running
// sandbox it replaces the manager with this program.
func (s *Sandbox) Up(ctx context.Context, parts ...string) error {
	for _, part := range parts {
		if !slices.Contains(AllParts, part) {
			return fmt.Errorf("there is no part %q; choose among %s", part, strings.Join(AllParts, ", "))
		}
	}
	return s.exclusively(ctx, func() error {
		tools, err := s.fetchTools(ctx)
		if err != nil {
			return err
		}
		if _, running := node.PID(s.dir); !running {
			if err := s.boot(ctx, tools); err != nil {
				// The logs stay, for the user to read.
				return errors.Join(err, node.Stop(context.WithoutCancel(ctx), s.dir))
			}
		} else if s.IgnoreNetworkPolicies || s.ServiceRange != "" {
			s.say("The sandbox runs already and keeps its network; to change that, run `nestling sandbox down` first")
		}
		return s.installParts(ctx, tools, parts)
	})
}

// Down ends the sandbox and removes its state, however it was left.
func (s *Sandbox) Down(ctx context.Context) error {
	return s.exclusively(ctx, func() error { return s.remove(ctx) })
}

func (s *Sandbox) remove(ctx context.Context) error {
	if err := node.Stop(ctx, s.dir); err != nil {
		return err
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

func (s *Sandbox) say(format string, args ...any) { fmt.Fprintf(s.progress, format+"\n", args...) }
