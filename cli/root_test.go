package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/version"
)

// run runs a command against a host that must not be asked anything.
func run(t *testing.T, line string) (string, error) {
	t.Helper()
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s: the host was asked for %s", line, r.URL)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer host.Close()
	content, err := kubeconfig.WriteIn("team", "host", "user", clientcmdapi.Cluster{Server: host.URL}, clientcmdapi.AuthInfo{})
	file := filepath.Join(t.TempDir(), "kubeconfig")
	if err := errors.Join(err, os.WriteFile(file, content, 0o600)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBECONFIG", file)
	var out strings.Builder
	root := newRoot()
	root.SetArgs(strings.Fields(line))
	root.SetOut(&out)
	root.SetErr(io.Discard)
	err = root.ExecuteContext(t.Context())
	return out.String(), err
}

func TestBadInputIsExplainedBeforeTheHostIsAsked(t *testing.T) {
	const create, grant = "create dev --kubernetes-version " + version.Kubernetes + " ", "access grant ci --cluster dev "
	for line, want := range map[string]string{
		"create":                                     "expected one argument, got 0; use: nestling create NAME",
		"list --colour":                              "unknown flag: --colour; see `nestling list --help`",
		"access give":                                `unknown command "give"`,
		create + "--dry-run=maybe":                   "--dry-run=maybe is not known",
		create + "--flavor mint":                     `--flavor "mint" is not known`,
		create + "--expose Ingress":                  `--expose "Ingress" is not known`,
		create + "--expose NodePort --port 443":      "--port needs --expose LoadBalancer or Gateway",
		create + "--expose Gateway --gateway public": "--expose Gateway, --gateway and --hostname go together",
		create + "--gateway public":                  "--expose Gateway, --gateway and --hostname go together",
		create + "--nodes Mixed":                     `--nodes "Mixed" is not known`,
		create + "--size Huge":                       `--size "Huge" is not known`,
		create + "--labels team=a/b":                 "--labels: ",
		create + "--expires-after 1s":                "--expires-after must be between 10s and 68 years",
		create + "--sleep-after -1h":                 "--sleep-after must be between 10s and 68 years",
		"checkout job":                               "name the pool with --pool",
		"checkout job --pool ci --expires-after 5s":  "--expires-after must be between",
		"access grant CI":                            `"CI" cannot name a credential`,
		"access grant ci --cluster-role view":        "name the cluster with --cluster",
		grant + "--verb get":                         "give either --cluster-role, or both --verb and --resource",
		grant + "--verb gett --resource pods":        `--verb: Unsupported value: "gett"`,
		grant + "--cluster-role view --exec":         "--exec and --internal need --print",
		grant + "--cluster-role a --expiration 1m":   "--expiration must be between 10m and 720h",
		grant + "--cluster-role a --in-namespace A":  `--in-namespace: "A" cannot name a namespace`,
		grant + "--cluster-role view --client":       "--cluster must name a context of your kubeconfig: user@host",
		"describe dev -o yaml":                       `--output "yaml" is not known`,
		"usage dev -A":                               "give either a cluster's name, or --all-namespaces and --selector",
		"join-command dev --ttl 5s":                  "--ttl must be at least 1m",
		"images --registry https://mirror.test":      "is not a registry",
		"images --kubernetes-version 1.34":           "is not a full version",
		"install --image-pull-secret A":              `--image-pull-secret "A" cannot name a Secret`,
		"uninstall --dry-run=maybe":                  "--dry-run=maybe is not known",
	} {
		if _, err := run(t, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestEachImageIsListedOnceWithItsNameInTheMirror(t *testing.T) {
	out, err := run(t, "images --registry mirror.test/k8s --kubernetes-version "+version.Kubernetes+","+version.Kubernetes)
	line := fmt.Sprintf("registry.k8s.io/kube-apiserver:%s mirror.test/k8s/kube-apiserver:%[1]s\n", version.Kubernetes)
	if err != nil || strings.Count(out, line) != 1 || !strings.Contains(out, " mirror.test/k8s/nestling:") {
		t.Errorf("got %v and\n%s", err, out)
	}
}
