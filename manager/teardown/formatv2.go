package teardown

import (
	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/tenant"
)

// askedPolicy returns the reclaim policy that a tenant has for a host claim. An agent of format v2 noted none, and no newer one has run
// if the tenant has slept since. Its volume may then have had Retain.
func askedPolicy(claim *corev1.PersistentVolumeClaim) reclaimPolicy {
	noted := claim.Annotations[tenant.ReclaimAnnotation]
	if noted == "" && tenant.SourceUID(claim) != "" {
		return keepData
	}
	return reclaimPolicy(noted)
}
