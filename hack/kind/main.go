// Command kind puts Nestling on a kind cluster, and then shows a first tenant or runs the end-to-end suite.
// The Makefile runs it from the repository's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"

	"sigs.k8s.io/kind/pkg/cluster"

	"nestling.example/nestling/internal/logging"
	"nestling.example/nestling/sandbox"
)

const (
	nestling = "bin/nestling"
	// linuxNestling is what the nodes run, whatever this machine is.
	linuxNestling = "bin/linux/nestling"
)

func main() {
	var h host
	flag.StringVar(&h.nodeImage, "node-image", "", "kind's node image")
	flag.BoolVar(&h.standIns, "stand-ins", false, "load the sandbox's stand-ins, for nodes that reach no registry")
	flag.Parse()
	log.SetFlags(0)
	logging.Silence()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := h.do(ctx, flag.Arg(0), flag.Arg(1))
	stop()
	if err != nil {
		log.Fatal("error: ", err)
	}
}

func (h host) do(ctx context.Context, action, argument string) error {
	switch action {
	case "demo":
		return h.named("nestling").demo(ctx)
	case "down":
		return h.named("nestling").down()
	case "test":
		return h.named("nestling-e2e").test(ctx)
	case "load": // The suite's image loader.
		return h.named("nestling-e2e").loadFile(argument)
	}
	return fmt.Errorf("%q is not demo, down, test or load", action)
}

func (h host) demo(ctx context.Context) error {
	if err := h.up(ctx, sandbox.ProviderPart); err != nil {
		return err
	}
	if err := h.acceptMissingIsolation(ctx); err != nil {
		return err
	}
	// An earlier run may have made the tenant.
	if exec.CommandContext(ctx, nestling, "describe", "demo", "--kubeconfig", h.kubeconfig).Run() != nil {
		if err := h.run(ctx, nil, nestling, "create", "demo", "--wait", "--timeout=10m"); err != nil {
			return err
		}
	}
	if err := h.run(ctx, nil, nestling, "list"); err != nil {
		return err
	}
	fmt.Printf(`
The tenant is yours. Go on with:
  export KUBECONFIG="$PWD/%s"
  bin/nestling connect demo -- kubectl run hello --image=busybox --rm -it --restart=Never -- hostname
  bin/nestling connect demo -- "$SHELL"

Remove it all:
  make down-kind
`, h.kubeconfig)
	return nil
}

func (h host) test(ctx context.Context) (err error) {
	self, selfErr := os.Executable()
	if err := errors.Join(selfErr, h.down()); err != nil {
		return err
	}
	if os.Getenv("E2E_KEEP") == "" {
		defer func() { err = errors.Join(err, h.down()) }()
	}
	h.settings = []cluster.CreateOption{cluster.CreateWithConfigFile("hack/kind/suite.yaml")}
	if err := h.up(ctx, sandbox.ProviderPart, sandbox.CertManagerPart); err != nil {
		return err
	}
	env := []string{"E2E_KUBECONFIG=../" + h.kubeconfig, "E2E_IMAGE_LOADER=" + self + " load"}
	if h.standIns {
		env = append(env, "E2E_STAND_INS=1")
	}
	return h.run(ctx, env, "make", "e2e")
}

func (h host) run(ctx context.Context, env []string, program string, args ...string) error {
	fmt.Println("\n$", program, strings.Join(args, " "))
	command := exec.CommandContext(ctx, program, args...)
	command.Env = append(append(os.Environ(), "KUBECONFIG="+h.kubeconfig), env...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}
