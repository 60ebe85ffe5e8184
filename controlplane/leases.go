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

// mostLeaseTries bounds the work that a tenant's admin can cause by renewing such a Lease.
const mostLeaseTries = 30

// leaseCheck has the pods for which the Leases were last freed, and how often that has had to wait since.
type leaseCheck struct {
	pods  string
	tries int
}

// freeLeases runs once for each change of the pods that have a controller manager. A failure only costs the wait for a Lease.
func (a *actor) freeLeases(ctx context.Context, pods []corev1.Pod) {
	var all []string
	for _, pod := range pods {
		all = append(all, string(pod.UID))
	}
	slices.Sort(all)
	current := strings.Join(all, " ")
	cached, _ := a.recent.leaseChecks.Get(a.plane.UID)
	last, _ := cached.(leaseCheck)
	if last.pods == current || len(pods) == 0 || !a.next.Etcd.Ready {
		return
	}
	connection, err := dialMembers(ctx, a.Set, a.seen)
	if err == nil {
		defer connection.Close()
		err = leases.FreeAbandoned(ctx, connection, a.inputs.Files[inputs.Encryption], a.Host.Live, a.Cluster)
	}
	if errors.Is(err, leases.ErrRenewed) && last.tries < mostLeaseTries {
		a.recent.leaseChecks.Add(a.plane.UID, leaseCheck{pods: last.pods, tries: last.tries + 1})
		a.pass.RequeueAt(a.Host.Clock.Now().Add(time.Second))
		return
	}
	a.recent.leaseChecks.Add(a.plane.UID, leaseCheck{pods: current})
	if err != nil {
		log.FromContext(ctx).Info("Cannot free the controller manager's Lease, so its successor waits for that", "cause", err)
	}
}
