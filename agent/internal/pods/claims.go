package pods

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	volumeclaims "nestling.example/nestling/agent/internal/claims"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
)

// claims lets a pod start only with the host claims that stand for the tenant's claims of those names.
type claims struct {
	kind *kinds.Kind[*corev1.PersistentVolumeClaim]
}

func watchClaims(kind *kinds.Kind[*corev1.PersistentVolumeClaim], users users) claims {
	kind.OnSource(func(source metav1.Object) { users.enqueue(kind.Name, cache.MetaObjectToName(source)) })
	kind.OnHost.OnChange(func(hostNS *hostcache.Namespace, host *corev1.PersistentVolumeClaim) {
		users.enqueue(kind.Name, hostNS.Key(host.Name))
	})
	return claims{kind}
}

func (c claims) checkOnHost(namespace, name string) error {
	switch claim := c.kind.InTenant.Get(namespace, name); {
	case claim == nil:
		return syncerror.New(corev1.PodReasonUnschedulable, "the PersistentVolumeClaim %q does not exist", name)
	case c.kind.CopyOf(claim) == nil:
		return syncerror.New("WaitingForClaim",
			"waiting for the PersistentVolumeClaim %q to reach the host; if this lasts, see its Events", name)
	}
	return nil
}

// checkMountable makes the scheduler's checks of a new pod's claims. The host's scheduler sees only their copies.
func (c claims) checkMountable(source *corev1.Pod) error {
	for _, name := range referredNames(source, translate.Claim) {
		if claim := c.kind.InTenant.Get(source.Namespace, name); claim != nil {
			if why := volumeclaims.WhyNotMountable(source, claim); why != "" {
				return syncerror.New(corev1.PodReasonUnschedulable, "the PersistentVolumeClaim %q %s", name, why)
			}
		}
	}
	return nil
}

// anyDeleted reports whether one of a pod's claims has been deleted or replaced. The host's claim may well have stayed.
func (c claims) anyDeleted(source *corev1.Pod) bool {
	return slices.ContainsFunc(referredNames(source, translate.Claim), func(name string) bool {
		claim := c.kind.InTenant.Get(source.Namespace, name)
		return claim == nil || claim.DeletionTimestamp != nil || c.kind.CopyOf(claim) == nil
	})
}
