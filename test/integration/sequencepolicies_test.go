package integration

import (
	"context"
	"fmt"
	"time"

	"github.com/onsi/gomega"

	"nestling.example/nestling/internal/clusters"
)

// putPolicy makes a policy that is named after the tenant's home, and removed with the test.
func (s *sequence) putPolicy(suffix, selector, spec string) {
	name := s.home.namespace + suffix
	s.home.apply("{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPolicy, metadata: {name: %s}, "+
		"spec: {namespaceSelector: {matchLabels: {%s: %s}}, %s}}", name, selector, s.home.namespace, spec)
	s.home.t.Cleanup(func() { _ = host.Delete(context.Background(), s.home.named("nestedpolicy/"+name)) })
}

// awaitRecorded waits until the manager has seen a policy pick the home. One that comes and goes unseen has said nothing.
func (s *sequence) awaitRecorded(text string) {
	s.home.in("nestling-system").awaitContaining("configmap/nestling-policies-"+s.home.namespace, "{.data}", text)
}

func (s *sequence) setLabel(object, key, value string) {
	s.home.patch(object, "{metadata: {labels: {%s: %s}}}", key, value)
}

// newPolicies tightens a quota, and takes its policy away in each way. The last limit stays, and holds through a pause and a sleep.
func newPolicies(s *sequence) feature {
	const label = "nestling.test/team"
	var (
		asked, limit     = 400, 0
		exists, labelled bool
	)
	put := func() {
		asked, exists = asked-1, true
		s.putPolicy("", label, fmt.Sprintf("priority: 1, limits: {quota: {pods: '%d'}}", asked))
	}
	setLabel := func(value string) {
		labelled = value != "null"
		s.setLabel("namespace/"+s.home.namespace, label, value)
	}
	check := func() {
		if exists && labelled {
			limit = asked
			s.awaitRecorded(fmt.Sprintf(`\"%d\"`, limit))
		}
		if !s.deleted[infra] && !s.deleted[controlPlane] {
			s.onHost().await("resourcequota/nestling", "{.spec.hard.pods}", fmt.Sprint(limit))
		}
	}
	setLabel(s.home.namespace)
	put()
	check()
	return feature{check: check, change: func() {
		s.oneOf(map[string]func(){
			"tighten the policy":      put,
			"delete the policy":       func() { exists = false; s.home.delete("nestedpolicy/" + s.home.namespace) },
			"label the home":          func() { setLabel(s.home.namespace) },
			"remove the home's label": func() { setLabel("null") },
			"add a policy that only enforces": func() {
				s.putPolicy("-more", "kubernetes.io/metadata.name", "enforce: {closedRanges: [192.0.2.0/24]}")
			},
		})
		check()
	}}
}

// newOwnerEdits sets what the owner may: a distant expiry, and the labels that Nestling reads on a Cluster. None of it deletes anything.
func newOwnerEdits(s *sequence) feature {
	setLifecycle := func(field string) {
		s.lifecycle = field
		if !s.deleted[infra] {
			s.put(infra)
		}
	}
	return feature{
		change: func() {
			s.oneOf(map[string]func(){
				"set an expiry":              func() { setLifecycle("lifecycle: {deleteAfterSeconds: 86400}") },
				"remove the expiry":          func() { setLifecycle("") },
				"label it as a pool's":       func() { s.setLabel(capiCluster, clusters.PoolLabel, "ci") },
				"label it as checked out":    func() { s.setLabel(capiCluster, clusters.CheckoutLabel, "nobody") },
				"remove the checkout's mark": func() { s.setLabel(capiCluster, clusters.CheckoutLabel, "null") },
			})
			s.home.Expect(s.home.get(capiCluster, "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty())
		},
		check: func() {
			end := ""
			if s.lifecycle != "" {
				end = s.created().Add(24 * time.Hour).Format(time.RFC3339)
			}
			s.home.await(infra, "{.status.expirationTime}", end)
		},
	}
}

func (s *sequence) created() time.Time {
	created, err := time.Parse(time.RFC3339, s.home.get(capiCluster, "{.metadata.creationTimestamp}"))
	s.home.Expect(err).NotTo(gomega.HaveOccurred())
	return created
}

// expire ends the cluster by an expiry that a policy demands. A pause holds back the deletion, and not the end of its workloads.
func (s *sequence) expire(data []string) {
	s.pause(s.random.IntN(2) == 0)
	s.lifecycle = fmt.Sprintf("lifecycle: {deleteAfterSeconds: %.0f}", time.Since(s.created()).Seconds()+10)
	s.put(infra)
	s.putPolicy("-expiry", "kubernetes.io/metadata.name", "priority: 2, limits: {deleteAfterSeconds: 86400}")
	if s.paused {
		s.home.awaitCondition(infra, "Ready", "False/Expired")
		s.home.Expect(s.home.get(capiCluster, "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty(), "a paused cluster")
		s.home.Expect(s.data()).To(gomega.Equal(data))
		s.pause(false)
	}
}
