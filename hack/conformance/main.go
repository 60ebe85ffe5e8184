// Command conformance runs Kubernetes' conformance tests on a sandbox's host, as a control, and then in a tenant with
// default settings. The Makefile runs it from the repository's root.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"nestling.example/nestling/internal/logging"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/sandbox/programs"
)

const (
	nestling    = "bin/nestling"
	sandboxName = "conformance"
	// resultsDir outlasts a run, so that the next goes on where it has ended.
	resultsDir = "bin/conformance"
)

func main() {
	var s suite
	flag.StringVar(&s.focus, "run", "", "a regular expression that picks tests by their names")
	flag.IntVar(&s.processes, "parallel", 8, "how many tests run at once")
	places := flag.String("places", "host,tenant", "where to run: host, tenant, or dedicated for a tenant with two nodes of its own")
	resume := flag.Bool("resume", false, "keep the last results, and run only what has not passed")
	flag.Parse()
	log.SetFlags(0)
	logging.Silence()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, s, strings.Split(*places, ","), *resume)
	stop()
	if err != nil {
		log.Fatal("error: ", err)
	}
}

func run(ctx context.Context, s suite, places []string, resume bool) (err error) {
	if i := slices.IndexFunc(places, func(place string) bool { return preparations[place] == nil }); i >= 0 {
		return fmt.Errorf("-places: %q is not known; use host, tenant or dedicated", places[i])
	}
	box, err := sandbox.Open(sandboxName, os.Stderr)
	if err != nil {
		return err
	}
	store, err := sandbox.Programs(os.Stderr)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(resultsDir, 0o755), checkTools()); err != nil {
		return err
	}
	s.dir, err = store.Conformance(ctx, version.Kubernetes)
	if err != nil {
		return err
	}
	s.kubectl, err = store.Kubernetes(ctx, version.Kubernetes, "kubectl")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Down(context.WithoutCancel(ctx))) }()
	for _, place := range places {
		if !resume {
			err = errors.Join(os.RemoveAll(resultsFile(place)), os.RemoveAll(filepath.Join(resultsDir, place+".log")))
		}
		if err := errors.Join(err, runIn(ctx, box, store, s, place)); err != nil {
			return err
		}
	}
	return summarise(os.Stdout, places)
}

func runIn(ctx context.Context, box *sandbox.Sandbox, store programs.Store, s suite, place string) error {
	if err := box.Down(ctx); err != nil {
		return err
	}
	kubeconfig, err := preparations[place](ctx, box)
	if err == nil {
		err = loadImages(ctx, box, store, s)
	}
	if err != nil {
		return err
	}
	var leftOut []string
	s.nodePID, _ = box.NodePID(node.First)
	if place == tenantPlace {
		leftOut = slices.Collect(maps.Keys(exceptions))
	}
	_, err = s.run(ctx, place, kubeconfig, leftOut)
	return err
}
