package certs

import (
	"strings"
	"testing"
	"time"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCertificatesAreRenewedAfterTwoThirds(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	pair := must(must(pki.NewAuthority("ca", now)).Issue(pki.Request{CommonName: "a"}, now, 9*time.Hour))
	for wanted, after := range map[time.Duration]time.Duration{
		9 * time.Hour: 6 * time.Hour, 3 * time.Hour: 2 * time.Hour, 90 * time.Hour: 6 * time.Hour,
	} {
		if got := (schedule{wanted, wanted / 3}).renewalTime(pair).Sub(now); got != after {
			t.Errorf("wanting %v: renewed after %v, want %v", wanted, got, after)
		}
	}
}

func TestACertificateIsStaleWhenItsHostsOrCAChange(t *testing.T) {
	now := time.Now()
	ours, theirs := must(pki.NewAuthority("ca", now)), must(pki.NewAuthority("ca", now))
	request := pki.Request{CommonName: "a", Hosts: []string{"b.test", "10.0.0.1", "a.test", "a.test"}}
	pair := must(ours.Issue(request, now, time.Hour))
	if !pair.Fulfils(request, ours) {
		t.Error("a fresh certificate is stale")
	}
	if pair.Fulfils(request, theirs) {
		t.Error("a certificate of another CA is current")
	}
	request.Hosts[1] = "10.0.0.2"
	if pair.Fulfils(request, ours) {
		t.Error("a certificate for another address is current")
	}
}

func TestTwoClustersInANamespaceNeverNeedOneSecret(t *testing.T) {
	suffixes := []Name{
		ClusterCA, EtcdCA, FrontProxyCA, SigningKey, Agent, APIServerChain, External, "kubeconfig-external", "kubeconfig", "state",
	}
	for _, leaf := range ForControlPlane(tenant.Cluster{Namespace: "n", Name: "c"}, "cluster.local", nil) {
		suffixes = append(suffixes, leaf.name)
	}
	for _, long := range suffixes {
		for _, short := range suffixes {
			if rest, ok := strings.CutSuffix(string(long), "-"+string(short)); ok {
				t.Errorf("the clusters x and x-%s would share x-%s", rest, long)
			}
		}
	}
}
