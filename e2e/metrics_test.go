package e2e

import (
	"bufio"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"nestling.example/nestling/test/harness"
)

// metricsAccess returns the address of the manager's metrics, and the token of an account with the shipped role.
func metricsAccess(t testing.TB) (address, token string) {
	t.Helper()
	scraper := host.newNamespace(t)
	scraper.Kubectl(t, "create", "clusterrolebinding", scraper.Namespace,
		"--clusterrole=nestling-metrics", "--serviceaccount", scraper.Namespace+":default")
	return host.in("nestling-system").forward(t, managerPods, 8443), scraper.Kubectl(t, "create", "token", "default")
}

// managerScraper returns a way to get the manager's metrics, after checking that nobody can without a token.
func managerScraper(t testing.TB) func(path string) string {
	t.Helper()
	address, token := metricsAccess(t)
	// Its certificate is self-signed.
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	for _, path := range []string{"/metrics", "/metrics/agents", "/metrics/agents/a/b"} {
		status, _ := httpGet(t, client, "https://"+address+path, "")
		equal(t, "an anonymous scrape of "+path, status, http.StatusUnauthorized)
	}
	return func(path string) string {
		_, body := httpGet(t, client, "https://"+address+path, token)
		return body
	}
}

// startPrometheus runs it with the manual's scrape config and the shipped rules. It returns a way to check
// that a query is valid, and to count its series.
func startPrometheus(t *testing.T) func(query string) (int, error) {
	t.Helper()
	address, token := metricsAccess(t)
	dir := t.TempDir()
	const accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	config := strings.NewReplacer("nestling-manager.nestling-system.svc:8443", address, accountDir, dir).
		Replace(harness.Examples(t, "monitoring.md", "yaml")[0])
	rules := must(filepath.Abs("../config/monitoring/alerts.yaml"))(t)
	config += "global: {scrape_interval: 10s, evaluation_interval: 5s}\nrule_files: [" + rules + "]\n"
	check(t, errors.Join(
		os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o600),
		os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600),
	))
	program := filepath.Join(must(store.Packaged(t.Context(), "prometheus", "prometheus"))(t), "bin", "prometheus")
	server := exec.CommandContext(t.Context(), program, "--config.file", filepath.Join(dir, "config"),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address=127.0.0.1:0")
	log := bufio.NewScanner(must(server.StderrPipe())(t))
	check(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	var listening []string
	for pattern := regexp.MustCompile(`"Listening on".* address=(\S+)`); listening == nil; {
		listening = pattern.FindStringSubmatch(nextLine(t, log))
	}
	go func() {
		for log.Scan() {
		}
	}()
	return func(query string) (int, error) {
		var answer struct {
			Data struct{ Result []json.RawMessage }
		}
		status, body := httpGet(t, http.DefaultClient, "http://"+listening[1]+"/api/v1/query?query="+url.QueryEscape(query), "")
		if status != http.StatusOK || json.Unmarshal([]byte(body), &answer) != nil {
			return 0, fmt.Errorf("%s: %s", query, body)
		}
		return len(answer.Data.Result), nil
	}
}

var metricName = regexp.MustCompile(`\b(nestling|workqueue|controller_runtime|rest_client)_\w+`)

func TestPrometheusScrapesAllThatTheAlertsAndTheDashboardUse(t *testing.T) {
	t.Parallel()
	dev := alpha(t)
	home := tempHome(t)
	home.declare(t, "idle", `version: `+kubernetes+`, replicas: 0, certificates: {durationSeconds: 86400}, `+
		`backup: {schedule: "0 3 * * *", `+home.backupStore(t)+"}")
	dev.home.apply(t, "{apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: NestedCredential, metadata: {name: metrics}, "+
		"spec: {clusterRef: {name: alpha}, clusterRoleName: view}}")
	defer dev.home.Kubectl(t, "delete", "nestedcredential", "metrics")
	series := startPrometheus(t)
	alerts, board := must(os.ReadFile("../config/monitoring/alerts.yaml"))(t), must(os.ReadFile("../config/monitoring/dashboard.json"))(t)
	for _, query := range append(metricName.FindAllString(string(alerts)+string(board), -1),
		`workqueue_depth{job="nestling-agents", cluster="alpha", name="pods"}`,
		`ALERTS{alertname="NestlingCertificateExpiring", namespace="`+home.Namespace+`"}`,
	) {
		eventually(t, func() error {
			count, err := series(query)
			if count == 0 {
				return errors.Join(err, errors.New("no series for "+query))
			}
			return nil
		})
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal(board, &dashboard))
	for _, panel := range dashboard.Panels {
		must(series(strings.ReplaceAll(panel.Targets[0].Expr, "$namespace", ".*")))(t)
	}
}
