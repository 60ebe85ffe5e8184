package controlplane

import (
	"context"
	"net"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// A new member elects itself within this time.
const firstAnswerTimeout = 750 * time.Millisecond

func (c *controlPlane) isEphemeral() bool {
	return c.settings.Etcd.Storage.Type == controlplanev1.EphemeralStorage
}

func (c *controlPlane) claim(ordinal int) *corev1.PersistentVolumeClaim {
	return etcd.Claim(c.Set, c.settings.Etcd.Storage, ordinal)
}

func (c *controlPlane) etcdPod(ordinal int) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: c.Meta(etcd.PodName(c.Cluster, ordinal))}
}

func (a *actor) ensureEtcd(ctx context.Context, certificates certificates) error {
	if !certificates.areIssued {
		return errNoCertificates
	}
	wanted, known := a.next.Etcd, a.next.State.Etcd
	a.pass.RequeueAt(wanted.RecheckAt)
	if err := a.runStep(ctx, plan.Step{Actions: wanted.Actions}); err != nil {
		return err
	}
	peers, clients := etcd.Services(a.Set)
	// No API server may write until it is on record that etcd must not start on an empty volume.
	if !known.HasServed {
		clients.Spec.Selector = nil
	}
	// A lone member is no learner, so its API server need not wait for a probe.
	clients.Spec.PublishNotReadyAddresses = wanted.Pods <= 1
	if err := a.Apply(ctx, peers, clients); err != nil {
		return err
	}
	members, owner := etcd.StatefulSet(a.Set, a.settings, certificates.Authorities, known.Version, wanted.Pods, a.next.Size), a.Set
	if a.isEphemeral() {
		owner = a.HeldBy(a.cluster) // Its pod is the data, and must outlast the NestedControlPlane.
	}
	if err := a.applyWorkload(ctx, owner, tenant.Etcd, members, &members.Spec.Template.Spec); err != nil {
		return err
	}
	if wanted.Ready || wanted.Problem != nil {
		return wanted.Problem
	}
	if err := a.whyNoVolume(ctx); err != nil {
		return err
	}
	return workload.WhyNotReady(ctx, a.Set, tenant.Etcd, members)
}

func (a *actor) whyNoVolume(ctx context.Context) error {
	if a.isEphemeral() {
		return nil
	}
	first := a.claim(0)
	if found, err := a.Load(ctx, first); !found || first.Status.Phase == corev1.ClaimBound {
		return err
	}
	if first.Spec.StorageClassName == nil {
		return report.Waiting("NoStorageClass", "etcd has no volume, because the host has no default StorageClass; "+
			"mark one as the default, or create the cluster with spec.etcd.storage.storageClassName")
	}
	if warning := workload.LastWarning(ctx, a.Host.Live, first); warning != "" {
		return report.Waiting("VolumeUnavailable", "etcd has no volume: %s", warning)
	}
	return nil
}

func (a *actor) createClaim(ctx context.Context, ordinal int) error {
	claim := a.claim(ordinal)
	if found, err := a.Uncached().Load(ctx, claim); found || err != nil {
		return err
	}
	return a.Lasting().Save(ctx, claim)
}

func (a *actor) removeClaim(ctx context.Context, action plan.RemoveClaim) error {
	claim := a.claim(action.Ordinal)
	if _, err := a.Uncached().Load(ctx, claim); claim.UID != action.UID || err != nil {
		return err
	}
	return a.Uncached().Remove(ctx, claim)
}

func (a *actor) changeMember(ctx context.Context, action plan.ChangeMember) error {
	connection, err := dialMembers(ctx, a.Set, a.seen)
	if err != nil {
		return err
	}
	defer connection.Close()
	pod := a.etcdPod(action.Ordinal)
	if err := connection.Do(ctx, action.Change, action.Ordinal, action.Members); err != nil {
		return report.Waiting(action.Reason(), "%d members; %s has to wait: %v", len(action.Members), pod.Name, err)
	}
	done := map[etcd.Action]string{etcd.Join: "Added", etcd.Promote: "Promoted", etcd.Remove: "Removed"}[action.Change]
	a.Event(ctx, pod, "EtcdMember"+done, "%s the etcd member %s", done, pod.Name)
	return nil
}

// dialMembers dials the ready ones by their own addresses.
func dialMembers(ctx context.Context, set owned.Set, seen plan.Observed) (*etcd.Client, error) {
	var addresses []string
	for _, member := range seen.Members {
		if member.Ready {
			addresses = append(addresses, addressOf(member))
		}
	}
	return etcd.Connect(ctx, set, addresses...)
}

func askQuorum(ctx context.Context, set owned.Set, seen plan.Observed) (map[int]etcd.Member, error) {
	connection, err := dialMembers(ctx, set, seen)
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	return connection.Members(ctx)
}

func addressOf(member plan.Member) string {
	return net.JoinHostPort(member.IP, strconv.Itoa(tenant.EtcdPort))
}

// answers reports whether a member serves within a moment.
func answers(ctx context.Context, set owned.Set, member plan.Member) bool {
	ctx, cancel := context.WithTimeout(ctx, firstAnswerTimeout)
	defer cancel()
	connection, err := etcd.Connect(ctx, set, addressOf(member))
	if err == nil {
		defer connection.Close()
		_, _, err = connection.Read(ctx, "health")
	}
	return err == nil
}
