package e2e

import (
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"nestling.example/nestling/tenant"
)

// managerScraper returns a way to get the manager's metrics as an account with the shipped role, after
// checking that nobody else can.
func managerScraper(t testing.TB) func(path string) string {
	t.Helper()
	scraper := host.newNamespace(t)
	url := "https://" + host.in("nestling-system").forward(t, managerPods, 8443)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}} // Its certificate is self-signed.
	for _, path := range []string{"/metrics", "/metrics/agents", "/metrics/agents/a/b"} {
		status, _ := httpGet(t, client, url+path, "")
		equal(t, "an anonymous scrape of "+path, status, http.StatusUnauthorized)
	}
	scraper.kubectl(t, "create", "clusterrolebinding", scraper.namespace, "--clusterrole=nestling-metrics", "--serviceaccount", scraper.namespace+":default")
	token := scraper.kubectl(t, "create", "token", "default")
	return func(path string) string {
		_, body := httpGet(t, client, url+path, token)
		return body
	}
}

var metricName = regexp.MustCompile(`\b(nestling|workqueue|controller_runtime|rest_client)_\w+`)

func TestEveryMetricInTheAlertsAndTheDashboardIsExported(t *testing.T) {
	t.Parallel()
	dev := alpha(t)
	home := tempHome(t)
	home.declare(t, "idle", `version: v1.34.3, replicas: 0, backup: {schedule: "0 3 * * *", `+home.backupStore(t)+"}")
	dev.home.apply(t, "{apiVersion: addons.cluster.x-k8s.io/v1beta1, kind: NestedCredential, metadata: {name: metrics}, spec: {clusterRef: {name: alpha}, clusterRoleName: view}}")
	defer dev.home.kubectl(t, "delete", "nestedcredential", "metrics")
	scrape := managerScraper(t)
	agent := "/metrics/agents/" + dev.home.namespace + "/" + dev.componentField(t, tenant.Agent, ".metadata.name")
	contains(t, scrape("/metrics/agents"), `"__metrics_path__":"`+agent+`"`)
	used := string(must(os.ReadFile("../config/monitoring/alerts.yaml"))(t)) + string(must(os.ReadFile("../config/monitoring/dashboard.json"))(t))
	eventually(t, func() error {
		exported := scrape("/metrics") + scrape(agent)
		for _, name := range metricName.FindAllString(used, -1) {
			if !strings.Contains(exported, "\n"+name+"{") && !strings.Contains(exported, "\n"+name+" ") {
				return errors.New("nothing exports " + name)
			}
		}
		return nil
	})
}
