package pods

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/syncerror"
)

// claimCopies lets a pod start only with the host claim that stands for the tenant's claim of its name.
type claimCopies struct {
	claims *kinds.Kind[*corev1.PersistentVolumeClaim]
}

func newClaimCopies(claims *kinds.Kind[*corev1.PersistentVolumeClaim], users users) copier {
	claims.OnSource(func(source metav1.Object) { users.wake(claims.Name, cache.MetaObjectToName(source)) })
	claims.OnHost.OnChange(func(hostNS *hostcache.Namespace, host *corev1.PersistentVolumeClaim) {
		users.wake(claims.Name, hostNS.Key(host.Name))
	})
	return claimCopies{claims}
}

func (c claimCopies) ensure(_ context.Context, hostNS *hostcache.Namespace, name string) (present bool, err error) {
	source := c.claims.InTenant.Get(hostNS.Name, name)
	if source != nil && c.claims.CopyOf(source) == nil {
		err = syncerror.New("WaitingForClaim",
			"waiting for the PersistentVolumeClaim %q to reach the host; if this lasts, see its Events", name)
	}
	return source != nil, err
}
