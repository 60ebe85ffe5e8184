package harness

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Output runs a command. Its error holds all that the command printed, and none of its arguments, so that a test
// cannot take its own words for the answer.
func Output(command *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%w\n%s%s", err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), err
}

// Program prepares any program to run with this cluster's kubeconfig.
func (c Cluster) Program(ctx context.Context, path string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, path, args...)
	// Most commands end within a second, and would spend much of it collecting garbage.
	command.Env = slices.Concat(os.Environ(), []string{"KUBECONFIG=" + c.Kubeconfig, "KUBECACHEDIR=" + c.cacheDir, "GOGC=800"}, c.Env)
	return command
}

// Command prepares kubectl to run in this namespace.
func (c Cluster) Command(ctx context.Context, args ...string) *exec.Cmd {
	return c.Program(ctx, c.suite.Kubectl, append([]string{"--namespace", c.Namespace}, args...)...)
}

// Run runs kubectl or nestling in this namespace.
func (c Cluster) Run(input, program string, args ...string) (string, error) {
	limit := c.suite.Patience
	if program != c.suite.Kubectl {
		limit *= 3 // It may wait for several things in turn.
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	command := c.Program(ctx, program, append([]string{"--namespace", c.Namespace}, args...)...)
	command.Stdin = strings.NewReader(input)
	return Output(command)
}

// TryWithInput runs kubectl with text on its standard input.
func (c Cluster) TryWithInput(input string, args ...string) (string, error) {
	return c.Run(input, c.suite.Kubectl, args...)
}

// Try runs kubectl.
func (c Cluster) Try(args ...string) (string, error) { return c.TryWithInput("", args...) }

// TryApply runs kubectl apply on YAML, which may be indented with tabs.
func (c Cluster) TryApply(manifest string, flags ...string) (string, error) {
	return c.TryWithInput(strings.ReplaceAll(manifest, "\t", ""), append([]string{"apply", "-f", "-"}, flags...)...)
}

// TryNestling runs nestling.
func (c Cluster) TryNestling(args ...string) (string, error) {
	return c.Run("", c.suite.Nestling, args...)
}

// Kubectl runs a command that must succeed.
func (c Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	printed, err := c.Try(args...)
	if err != nil {
		t.Fatalf("kubectl %s in %s: %v", args, c.Namespace, err)
	}
	return printed
}

// Nestling runs a command that must succeed.
func (c Cluster) Nestling(t testing.TB, args ...string) string {
	t.Helper()
	printed, err := c.TryNestling(args...)
	if err != nil {
		t.Fatalf("nestling %s in %s: %v", args, c.Namespace, err)
	}
	return printed
}

// AwaitOutput repeats a kubectl command until it prints exactly want.
func (c Cluster) AwaitOutput(t testing.TB, want string, args ...string) {
	t.Helper()
	c.awaitOutput(t, same, want, args)
}

// AwaitOutputContaining is AwaitOutput for a part of a longer text, such as a log. It returns the whole.
func (c Cluster) AwaitOutputContaining(t testing.TB, want string, args ...string) string {
	t.Helper()
	return c.awaitOutput(t, strings.Contains, want, args)
}

func (c Cluster) awaitOutput(t testing.TB, matches func(got, want string) bool, want string, args []string) (got string) {
	t.Helper()
	Within(t, c.suite.Patience, func() (err error) {
		got, err = c.Try(args...)
		switch {
		case err != nil:
			return fmt.Errorf("kubectl %s in %s: %w", args, c.Namespace, err)
		case !matches(got, want):
			return fmt.Errorf("kubectl %s in %s: got %q, want %q", args, c.Namespace, got, want)
		}
		return nil
	})
	return got
}
