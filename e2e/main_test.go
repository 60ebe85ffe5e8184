// Package e2e tests Nestling as its users meet it: the built program and the real kubectl, against a
// real host. That host is a sandbox, unless E2E_KUBECONFIG names another.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/logging"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/test/harness"
)

const sandboxName = "e2e"

var (
	suite = harness.Suite{Poll: time.Second, RequestTimeout: 30 * time.Second}
	host  *cluster
	// box is nil if the host is not a sandbox.
	box *sandbox.Sandbox
	// imageLoader is a command that takes the path of an image tarball.
	imageLoader []string
	store       programs.Store
)

var hostVersion = flag.String("kubernetes", "", "the sandbox's version")

func TestMain(m *testing.M) {
	flag.DurationVar(&patience, "patience", patience, "how long a test waits for a condition")
	flag.Parse()
	suite.Patience = patience
	logging.Silence()
	code, err := runSuite(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func runSuite(m *testing.M) (code int, err error) {
	suite.Nestling, err = filepath.Abs("../bin/nestling")
	if err != nil {
		return 1, err
	}
	if _, err := os.Stat(suite.Nestling); err != nil {
		return 1, errors.New("bin/nestling is missing; run `make e2e`")
	}
	suite.Dir, err = os.MkdirTemp("", "nestling-e2e-")
	if err != nil {
		return 1, err
	}
	defer os.RemoveAll(suite.Dir)

	store, err = sandbox.Programs(os.Stderr)
	if err != nil {
		return 1, err
	}
	kubeconfig := os.Getenv("E2E_KUBECONFIG")
	if kubeconfig != "" {
		imageLoader = strings.Fields(os.Getenv("E2E_IMAGE_LOADER"))
		if len(imageLoader) == 0 {
			return 1, errors.New("E2E_KUBECONFIG needs E2E_IMAGE_LOADER too")
		}
		var routeErr error
		kubeconfig, routeErr = withRouteToTenants(kubeconfig)
		err = errors.Join(routeErr, loadImage(busybox, func() (image.Spec, error) { return sandbox.Busybox(context.Background(), store) }))
	} else {
		box, err = sandbox.Open(sandboxName, os.Stderr)
		if err != nil {
			return 0, skipLoudly(err)
		}
		if os.Getenv("E2E_KEEP") == "" {
			defer func() { err = errors.Join(err, box.Down(context.Background())) }()
		}
		kubeconfig, err = startSandbox()
	}
	if err != nil {
		return 1, err
	}
	host, err = connect(kubeconfig)
	if err != nil {
		return 1, err
	}
	if err := learnVersions(); err != nil {
		return 1, err
	}
	suite.Kubectl, err = store.Kubernetes(context.Background(), kubernetes, "kubectl")
	if err != nil {
		return 1, err
	}
	code = m.Run()
	if code != 0 {
		state, _ := host.Try("get", "clusters,nestedclusters,nestedcontrolplanes,pods", "--all-namespaces", "-o", "wide")
		fmt.Println(state)
	}
	return code, nil
}

func startSandbox() (kubeconfig string, err error) {
	if os.Getenv("E2E_KEEP") == "" {
		if err := box.Down(context.Background()); err != nil {
			return "", err
		}
	}
	args := []string{"sandbox", "up", "--name", sandboxName, "--kubernetes-version", *hostVersion}
	up := exec.CommandContext(context.Background(), suite.Nestling, args...)
	up.Stderr = os.Stderr
	if err := up.Run(); err != nil {
		return "", err
	}
	imageLoader = []string{suite.Nestling, "sandbox", "load-image", "--name", sandboxName}
	return box.KubeconfigFile(), nil
}

func skipLoudly(reason error) error {
	if os.Getenv("E2E_REQUIRED") != "" {
		return fmt.Errorf("the end-to-end suite cannot run: %w", reason)
	}
	banner := strings.Repeat("!", 80)
	fmt.Printf("%s\nTHE END-TO-END SUITE WAS SKIPPED: %v\n%[1]s\n", banner, reason)
	return nil
}

func needsSandbox(t testing.TB) {
	t.Helper()
	if box == nil {
		t.Skip("the host is not a sandbox")
	}
}
