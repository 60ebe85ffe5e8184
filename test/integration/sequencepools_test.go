package integration

import (
	"fmt"
	"strings"

	"github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

// newPools has a pool and checkouts beside the tenant. They never take, delete or rename what is the tenant's, whatever its labels.
func newPools(s *sequence) feature {
	size, revision := 0, 0
	put := func(next int) {
		if deleted, _ := s.home.field("nestedpool/ci", "{.metadata.deletionTimestamp}"); deleted != "" {
			s.home.awaitGone("nestedpool/ci")
		}
		size, revision = next, revision+1
		s.home.putPool(fmt.Sprintf("size: %d, template: {labels: {revision: '%d'}}", size, revision))
	}
	return feature{
		change: func() {
			s.oneOf(map[string]func(){
				"give a pool a new template": func() { put(1) },
				"empty the pool":             func() { put(0) },
				"delete the pool":            func() { size = 0; s.home.delete("nestedpool/ci") },
				"check out the name dev": func() {
					if !s.home.exists("nestedcheckout/dev") {
						s.home.apply("%s", checkout("dev", ""))
					}
				},
				"delete that checkout": func() { s.home.delete("nestedcheckout/dev") },
			})
			s.home.Expect(s.home.get(capiCluster, "{.metadata.deletionTimestamp}{.metadata.ownerReferences}")).To(gomega.BeEmpty())
		},
		check: func() {
			s.home.Eventually(func() []string { return strings.Fields(s.home.spares()) }).Should(gomega.HaveLen(size))
			s.home.await("secret/dev-kubeconfig", `{.metadata.labels.cluster\.x-k8s\.io/cluster-name}`, "dev")
			if held, err := s.home.field("nestedcheckout/dev", "{.status.clusterName}"); err == nil {
				s.home.Expect(held).To(gomega.BeEmpty(), "the cluster of a checkout with the tenant's name")
			}
			// The tenant may end under a policy that the pool's template does not meet.
			s.home.delete("nestedpool/ci")
			s.home.Eventually(s.home.spares).Should(gomega.BeEmpty())
		},
	}
}

// newCheckout takes a real cluster from a pool beside the tenant. It keeps its data, and ends only with its checkout.
func newCheckout(s *sequence) feature {
	const pool, build = "nestedpool/ci", "nestedcheckout/build"
	s.home.putPool("size: 1, template: {controlPlane: {etcd: {storage: {type: Ephemeral}}}}")
	s.home.awaitCondition(pool, "Ready", "True/")
	// So that it starts no other.
	s.home.patch(pool, "{metadata: {annotations: {%s: ''}}}", clusterv1.PausedAnnotation)
	s.home.awaitCondition(pool, "Paused", "True/")
	seconds := 3600
	extend := func() { seconds++; s.home.apply("%s", checkout("build", fmt.Sprint("lifetimeSeconds: ", seconds))) }
	extend()
	s.home.awaitCondition(build, "Ready", "True/")
	s.home.patch(pool, "{metadata: {annotations: null}, spec: {size: 0}}")
	held := "cluster/" + s.home.get(build, "{.status.clusterName}")
	identity := s.home.identity(held)
	inside := func() cluster { return s.home.using(s.home.secret("build-kubeconfig", "value")) }
	inside().apply("%s", configMap("default", "work", "done"))
	return feature{
		change: func() {
			s.oneOf(map[string]func(){
				"extend the checkout":        extend,
				"delete the checkout's pool": func() { s.home.delete(pool, foreground) },
				"delete its kubeconfig":      func() { s.home.delete("secret/build-kubeconfig") },
			})
			s.home.Expect(s.home.identity(held)).To(gomega.Equal(identity))
		},
		check: func() {
			s.home.awaitExists("secret/build-kubeconfig")
			inside().await("configmap/work", "{.data.k}", "done")
			s.home.Expect(s.home.identity(held)).To(gomega.Equal(identity))
			s.home.delete(build)
			s.home.awaitGone(build, held)
		},
	}
}
