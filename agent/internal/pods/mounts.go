package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// checkClaims makes the scheduler's checks of a new pod's claims. The host's scheduler sees only their copies.
func checkClaims(claims *kinds.Kind[*corev1.PersistentVolumeClaim], source *corev1.Pod) error {
	for _, reference := range translate.References(source) {
		if claim := claims.InTenant.Get(source.Namespace, reference.Name); reference.Kind == translate.Claim && claim != nil {
			if why := translate.WhyNotMountable(source, claim); why != "" {
				return syncerror.New(corev1.PodReasonUnschedulable, "the PersistentVolumeClaim %q %s", claim.Name, why)
			}
		}
	}
	return nil
}

// hasDeletedClaim reports whether a pod's claim has been deleted or replaced. The host's claim may well have stayed.
func hasDeletedClaim(claims *kinds.Kind[*corev1.PersistentVolumeClaim], source *corev1.Pod) bool {
	return slices.ContainsFunc(translate.References(source), func(reference translate.Reference) bool {
		claim := claims.InTenant.Get(source.Namespace, reference.Name)
		return reference.Kind == translate.Claim && (claim == nil || claim.DeletionTimestamp != nil || claims.CopyOf(claim) == nil)
	})
}
