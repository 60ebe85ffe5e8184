// Package harness is what the integration and end-to-end suites share. It runs kubectl and nestling against a
// cluster, reads and awaits objects, and finds the examples in the docs.
package harness

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/scheme"
	"nestling.example/nestling/tenant"
)

// Suite holds the settings of one run of tests.
type Suite struct {
	// Kubectl and Nestling are the paths of the programs.
	Kubectl, Nestling string
	// Dir is a folder that lasts as long as the run.
	Dir string
	// Patience is how long a test waits for a condition.
	Patience time.Duration
	// Poll is the longest pause between two looks at an object.
	Poll time.Duration
	// RequestTimeout limits each request to an API server. Zero means no limit.
	RequestTimeout time.Duration
}

var kinds = scheme.New()

// Connect returns a cluster as the holder of a kubeconfig file sees it, from the namespace default.
func (s *Suite) Connect(file string) (Cluster, error) {
	config, err := clientcmd.BuildConfigFromFlags("", file)
	if err != nil {
		return Cluster{}, err
	}
	config.QPS, config.Timeout = -1, s.RequestTimeout
	served, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return Cluster{}, err
	}
	api, err := client.New(config, client.Options{Scheme: kinds})
	return Cluster{
		API: api, Config: config, Kubeconfig: file, Namespace: metav1.NamespaceDefault,
		suite: s, cacheDir: file + ".cache", mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(served)),
	}, err
}

// Open is Connect for the text of a kubeconfig. Tests that open the same text share kubectl's cache.
func (s *Suite) Open(kubeconfig string) (Cluster, error) {
	file := filepath.Join(s.Dir, "kubeconfig-"+rand.Text())
	if err := os.WriteFile(file, []byte(kubeconfig), 0o600); err != nil {
		return Cluster{}, err
	}
	opened, err := s.Connect(file)
	opened.cacheDir = filepath.Join(s.Dir, "cache-"+tenant.Hash(kubeconfig))
	return opened, err
}

// Within repeats a condition until it returns nil. It backs off quickly, because a condition that starts a program
// takes the CPU from what it waits for.
func Within(t testing.TB, limit time.Duration, condition func() error) {
	t.Helper()
	repeat(t, limit, wait.Backoff{Duration: 250 * time.Millisecond, Factor: 1.5, Steps: 100, Cap: 3 * time.Second}, condition)
}

// poll is for a condition that only asks an API server.
func (s *Suite) poll(t testing.TB, condition func() error) {
	t.Helper()
	repeat(t, s.Patience, wait.Backoff{Duration: 100 * time.Millisecond, Factor: 1.4, Steps: 100, Cap: s.Poll}, condition)
}

func repeat(t testing.TB, limit time.Duration, backoff wait.Backoff, condition func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var last error
	err := backoff.DelayFunc().Until(ctx, true, true, func(context.Context) (bool, error) {
		last = condition()
		return last == nil, nil
	})
	if err != nil {
		t.Fatalf("after %s: %v", limit, last)
	}
}

// Unique returns a name that no other test has. It is six characters longer than the prefix.
func Unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:5]) }

// Squeezed takes the padding out of a table.
func Squeezed(text string) string { return strings.Join(strings.Fields(text), " ") }
