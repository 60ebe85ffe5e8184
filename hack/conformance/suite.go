package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// suite is Kubernetes' end-to-end suite, as it was built.
type suite struct {
	dir, kubectl, focus string
	// nodePID is a process in whose network the suite runs.
	processes, nodePID int
}

func (s suite) program(name string) string { return filepath.Join(s.dir, "bin", name) }

// crowding makes as many Services as the default quota allows, so it must not run beside others.
const crowding = "Service endpoints latency should not be very high"

// seed orders the tests so that the one which waits ten minutes for a compaction begins early.
const seed = "7"

// run runs the tests that have not passed in a place yet, and returns all of that place's results.
func (s suite) run(ctx context.Context, place, kubeconfig string, leftOut []string) (results, error) {
	known := results{}
	if err := readJSON(resultsFile(place), &known); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	fmt.Printf("Running the tests on the %s; follow them in %s.log\n", place, filepath.Join(resultsDir, place))
	maps.DeleteFunc(known, func(_, failure string) bool { return failure != "" })
	if err := s.round(ctx, place, kubeconfig, known, append(leftOut, crowding)); err != nil {
		return nil, err
	}
	if _, ran := known["[sig-network] "+crowding+" [Conformance]"]; ran {
		return known, nil
	}
	return known, s.round(ctx, place, kubeconfig, known, leftOut)
}

// round adds to the results those of the tests that have none yet.
func (s suite) round(ctx context.Context, place, kubeconfig string, known results, leftOut []string) error {
	stored, report := resultsFile(place), filepath.Join(resultsDir, "report.json")
	args := []string{
		fmt.Sprintf("--net=/proc/%d/ns/net", s.nodePID), s.program("ginkgo"),
		fmt.Sprint("--procs=", s.processes), "--label-filter=Conformance", "--focus=" + s.focus, "--seed=" + seed, "--timeout=6h",
		"--grace-period=10s", "--no-color", "--silence-skips",
		"--output-dir=" + resultsDir, "--json-report=" + filepath.Base(report),
	}
	for _, name := range slices.AppendSeq(slices.Clone(leftOut), maps.Keys(known)) {
		args = append(args, "--skip="+regexp.QuoteMeta(name))
	}
	log, err := os.OpenFile(filepath.Join(resultsDir, place+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err := errors.Join(err, os.RemoveAll(report)); err != nil {
		return err
	}
	defer log.Close()
	command := exec.CommandContext(ctx, "nsenter", append(args, s.program("e2e.test"), "--",
		"--kubeconfig="+kubeconfig, "--kubectl-path="+s.kubectl, "--disable-log-dump", "--dump-logs-on-failure=false")...)
	// When it is interrupted, it still reports what has run.
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, 10*time.Minute
	command.Stdout, command.Stderr, command.Env = log, log, append(os.Environ(), "NO_PROXY=*", "no_proxy=*")
	runErr := command.Run()
	var reports []ginkgoReport
	if err := readJSON(report, &reports); err != nil {
		return fmt.Errorf("the suite did not run; see %s: %w", log.Name(), errors.Join(runErr, err))
	}
	for _, report := range reports {
		if err := known.add(report); err != nil {
			return err
		}
	}
	content, err := json.MarshalIndent(known, "", "  ")
	return errors.Join(err, os.WriteFile(stored, content, 0o644), ctx.Err())
}

// images returns the references of all images that the suite may ask for.
func (s suite) images(ctx context.Context) ([]string, error) {
	listed, err := exec.CommandContext(ctx, s.program("e2e.test"), "--list-images").Output()
	return strings.Fields(string(listed)), err
}

func readJSON[T any](file string, into *T) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}
