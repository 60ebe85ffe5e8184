package e2e

import (
	"crypto/tls"
	"net/http"
	"testing"
)

// managerMetrics scrapes the manager as an authorised account, after checking that nobody else can.
func managerMetrics(t testing.TB) string {
	t.Helper()
	scraper := host.newNamespace(t)
	url := "https://" + host.in("nestling-system").forward(t, "app.kubernetes.io/name=nestling-manager", 8443) + "/metrics"
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}} // Its certificate is self-signed.
	status, _ := httpGet(t, client, url, "")
	equal(t, "an anonymous scrape", status, http.StatusUnauthorized)
	scraper.kubectl(t, "create", "clusterrolebinding", scraper.namespace, "--clusterrole=system:monitoring", "--serviceaccount", scraper.namespace+":default")
	_, metrics := httpGet(t, client, url, scraper.kubectl(t, "create", "token", "default"))
	return metrics
}
