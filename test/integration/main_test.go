// Package integration tests the manager and the agent against real API servers, in the test's own process.
// It is for whatever needs no real container or packet.
package integration

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	ctrl "sigs.k8s.io/controller-runtime"

	"nestling.example/nestling/test/harness"
	testhost "nestling.example/nestling/test/integration/internal/host"
)

var (
	host       *testhost.Host
	logFile    string
	suite      harness.Suite
	hostsAdmin harness.Cluster
)

// Six tenants that start at once on two busy cores need over two minutes. A passing test never waits this out.
var patience = flag.Duration("patience", 6*time.Minute, "how long a test waits for a condition")

func TestMain(m *testing.M) {
	if was, err := testhost.BeManager(); was {
		fmt.Fprintln(os.Stderr, "The manager has ended:", err)
		return
	}
	flag.Parse()
	gomega.SetDefaultEventuallyTimeout(*patience)
	gomega.SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	code := 1
	if err := run(func() bool { code = m.Run(); return code == 0 }); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		code = 1
	}
	os.Exit(code)
}

func run(tests func() (passed bool)) error {
	dir, err := os.MkdirTemp("", "nestling-integration-")
	if err != nil {
		return err
	}
	logFile = filepath.Join(dir, "nestling.log")
	file, err := os.Create(logFile)
	if err != nil {
		return err
	}
	logger := textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(file)))
	log.SetOutput(file)
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	passed := false
	options := testhost.Options{ManagerApart: *tenants > 0}
	var connectErr error
	err = testhost.Run(dir, options, func(started *testhost.Host) {
		host = started
		suite = harness.Suite{Kubectl: host.Kubectl, Nestling: nestling, Dir: dir, Patience: *patience, Poll: 400 * time.Millisecond}
		hostsAdmin, connectErr = suite.Connect(host.Kubeconfig)
		passed = connectErr == nil && tests()
	})
	if err := errors.Join(err, connectErr); err != nil || !passed {
		fmt.Fprintln(os.Stderr, "The logs are in", dir)
		return err
	}
	return os.RemoveAll(dir)
}

// managerLog returns what the manager and the agents have logged so far.
func managerLog(t *testing.T) string {
	t.Helper()
	content, err := os.ReadFile(logFile)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
