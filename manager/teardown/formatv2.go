package teardown

import (
	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/tenant"
)

// askedPolicy returns the reclaim policy that a tenant has for a host claim. An agent of format v2 noted none, and a tenant that
// has slept since has had no newer agent. Such a claim counts as Retain, since its volume may have that policy.
func askedPolicy(claim *corev1.PersistentVolumeClaim) reclaimPolicy {
	noted := claim.Annotations[tenant.ReclaimAnnotation]
	if noted == "" && tenant.SourceUID(claim) != "" {
		return keepData
	}
	return reclaimPolicy(noted)
}
