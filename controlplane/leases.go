package controlplane

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/controlplane/internal/leases"
)

// freeLeases runs once for each change of the pods that have a controller manager. A failure only costs the wait for a Lease.
func (a *actor) freeLeases(ctx context.Context, pods []corev1.Pod) {
	var all []string
	for _, pod := range pods {
		all = append(all, string(pod.UID))
	}
	slices.Sort(all)
	current := strings.Join(all, " ")
	if last, _ := a.recent.leaseHolders.Get(a.plane.UID); last == current || len(pods) == 0 || !a.next.Etcd.Ready {
		return
	}
	connection, err := dialMembers(ctx, a.Set, a.seen)
	if err == nil {
		defer connection.Close()
		err = leases.FreeAbandoned(ctx, connection, a.inputs.Files[inputs.Encryption], a.Host.Live, a.Cluster)
	}
	if errors.Is(err, leases.ErrRenewed) {
		a.pass.RequeueAt(a.Host.Clock.Now().Add(time.Second))
		return
	}
	a.recent.leaseHolders.Add(a.plane.UID, current)
	if err != nil {
		log.FromContext(ctx).Info("Cannot free the controller manager's Lease, so its successor waits for that", "cause", err)
	}
}
