package controlplane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/apiconfig"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/controlplane/internal/components"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/sleep"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// observe reads all that the next decision needs. It fails only if the host's objects cannot be read at all.
func (c *controlPlane) observe(ctx context.Context, state plan.State, copies inputs.Copies) (plan.Observed, error) {
	seen := plan.Observed{
		Now: c.Host.Clock.Now(), RandomID: rand.Text(), Cluster: c.Cluster, Plane: c.plane,
		NoBackupStore: copies.RequireStore(inputs.Backup), NoRestoreStore: copies.RequireStore(inputs.RestoreKey(state)),
		StoreHash:  tenant.Hash(string(copies.Files[inputs.Backup])),
		NotStopped: map[tenant.Component]error{}, MemoryCeiling: c.policy.ControlPlane.Resources.Memory().Value(),
	}
	if asked := c.settings.APIServer.ServiceAccountIssuer; asked != nil {
		seen.Issuer = c.policy.Issuer(c.Cluster, *asked)
	}
	_, seen.EncryptionKeys = apiconfig.KeyHashes(copies.Files[inputs.Encryption])
	for _, component := range []tenant.Component{tenant.Agent, tenant.APIServer, tenant.Etcd} {
		seen.NotStopped[component] = workload.AwaitStopped(ctx, c.Set, component)
	}
	for ordinal := range seen.Members {
		member, err := c.observeMember(ctx, ordinal, state)
		seen.Members[ordinal] = member
		if seen.MembersUnknown == nil {
			seen.MembersUnknown = err
		}
	}
	// Its API server waits for this, and the kubelet would tell a second later.
	if first := &seen.Members[0]; !state.Etcd.HasServed && first.FirstRun && !first.Ready {
		first.Ready = answers(ctx, c.Set, *first)
	}
	if plan.NeedsQuorum(state, seen) {
		seen.Quorum, seen.NoQuorum = askQuorum(ctx, c.Set, seen)
	}
	if c.plane.Annotations[controlplanev1.PrepareMoveAnnotation] != "" {
		seen.BoundClaims, seen.NotVacated = requireNoClaims(ctx, c.Set), awaitVacated(ctx, c.Set)
	}
	jobs, err := c.observeJobs(ctx, state, copies)
	if err != nil {
		return seen, err
	}
	nested, err := clusters.Infrastructure(ctx, c.Host.Client, c.cluster)
	if err != nil && !report.IsWaiting(err) {
		return seen, err
	}
	seen.Jobs, seen.WantsDedicatedNodes = jobs, nested.IsDedicated()
	c.observeActivity(ctx, state, nested, &seen)
	err = c.observeVersions(ctx, &seen)
	return seen, err
}

func (c *controlPlane) observeActivity(ctx context.Context, state plan.State, nested *infrav1.NestedCluster, seen *plan.Observed) {
	sleepIsDemanded := c.policy.SleepAfterIdleSeconds > 0
	if nested.Spec.Lifecycle.DependsOnActivity() && state.CountsIdleTime(clusters.WaitsInPool(ctx, c.Host, c.cluster), sleepIsDemanded) {
		seen.Lifecycle, seen.NoWaking = nested.Spec.Lifecycle, c.options.Activators.WhyNoWaking(ctx, c.Cluster, nested)
	} else if !state.Stop.IsUnderWay() {
		return
	}
	if cached, found := c.recent.activities.Get(c.plane.UID); found && !state.Asleep {
		seen.Activity = cached.(plan.Activity)
	}
	if plan.NeedsActivity(state, *seen) {
		seen.Activity = plan.Activity{AskedAt: seen.Now}
		seen.Activity.Activity, seen.Activity.Unknown = sleep.AskAgents(ctx, c.Set)
	}
	c.recent.activities.Add(c.plane.UID, seen.Activity)
}

func (c *controlPlane) observeMember(ctx context.Context, ordinal int, state plan.State) (plan.Member, error) {
	var pod corev1.Pod
	key := client.ObjectKey{Namespace: c.Cluster.Namespace, Name: etcd.PodName(c.Cluster, ordinal)}
	if err := client.IgnoreNotFound(c.Host.Get(ctx, key, &pod)); err != nil {
		return plan.Member{}, err
	}
	member := plan.Member{Pod: pod.UID, Ready: workload.IsReady(&pod), Version: etcd.VersionOf(pod.ObjectMeta), IP: pod.Status.PodIP}
	for _, container := range pod.Status.ContainerStatuses {
		member.Unstarted, member.FirstRun = container.ContainerID == "", container.State.Running != nil && container.RestartCount == 0
	}
	if pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending && pod.DeletionTimestamp == nil {
		member.PendingSince = pod.CreationTimestamp.Time
	}
	var (
		claim = c.claim(ordinal)
		found bool
		err   error
	)
	switch {
	case c.isEphemeral():
	case ordinal >= state.Etcd.PodCount():
		err = client.IgnoreNotFound(c.Host.Get(ctx, client.ObjectKeyFromObject(claim), claim))
		found = c.Cluster.ID().Owns(claim)
	case member.Ready || state.Asleep && state.Restore == nil:
		found, err = c.Load(ctx, claim)
	default:
		found, err = c.Uncached().Load(ctx, claim) // A claim that the cache lacks would look lost.
	}
	if found {
		member.Claim, member.ClaimDeleted = claim.UID, claim.DeletionTimestamp != nil
	}
	return member, err
}

func (c *controlPlane) observeVersions(ctx context.Context, seen *plan.Observed) error {
	pods, err := workload.Pods(ctx, c.Set, tenant.APIServer)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		seen.APIServers = append(seen.APIServers, plan.APIServer{
			Version: pod.Annotations[workload.VersionAnnotation], Issuers: components.IssuersOf(&pod),
			Ready: workload.APIServerIsReady(&pod), PodIsReady: workload.IsReady(&pod),
		})
	}
	workloads := map[tenant.Component]client.Object{tenant.Etcd: &appsv1.StatefulSet{}, tenant.APIServer: &appsv1.Deployment{}}
	for component, object := range workloads {
		err := c.Host.Get(ctx, client.ObjectKey{Namespace: c.Cluster.Namespace, Name: c.Cluster.ObjectName(component)}, object)
		if client.IgnoreNotFound(err) != nil {
			return err
		}
		if err == nil && seen.Outdated == nil {
			seen.Outdated = c.options.Gate.Outdated(object)
		}
	}
	agent := &appsv1.Deployment{ObjectMeta: c.Meta(c.Cluster.ObjectName(tenant.Agent))}
	seen.HasOldAgent = c.Host.Get(ctx, client.ObjectKeyFromObject(agent), agent) == nil && c.options.Gate.Outdated(agent) != nil
	return nil
}

func (c *controlPlane) observeJobs(ctx context.Context, state plan.State, copies inputs.Copies) ([]plan.Job, error) {
	jobs, err := listJobs(ctx, c.Set)
	var seen []plan.Job
	for _, job := range jobs {
		controller := metav1.GetControllerOf(&job)
		isOfAnother := controller != nil && controller.Kind == controlplanev1.NestedControlPlaneKind && controller.UID != c.plane.UID
		if isOfAnother || job.DeletionTimestamp != nil {
			continue
		}
		found := plan.Job{Name: job.Name, Purpose: purposeOf(&job), Outcome: workload.OutcomeOf(ctx, c.Host, &job)}
		if found.Purpose == plan.Verifying && found.Pod != "" && state.Restore.IsUnverified() {
			found.Verified = c.readVerified(ctx, found.Pod, copies.Store(inputs.RestoreKey(state)))
		}
		seen = append(seen, found)
	}
	return seen, err
}

func (c *controlPlane) readVerified(ctx context.Context, pod string, store backup.Store) *plan.VerifiedBackup {
	options := &corev1.PodLogOptions{Container: string(tenant.Backup), LimitBytes: new(int64(1 << 20))}
	sealed, err := c.options.Pods.Pods(c.Cluster.Namespace).GetLogs(pod, options).DoRaw(ctx)
	if err != nil {
		return &plan.VerifiedBackup{Unknown: fmt.Errorf("read the log of the pod %q: %w", pod, err)}
	}
	contents, err := backup.Unseal(sealed, store.Key)
	if err != nil {
		return &plan.VerifiedBackup{Unknown: err, OtherPassphrase: true}
	}
	found := &plan.VerifiedBackup{Contents: contents}
	found.HasKeys, found.Unknown = certs.HasAuthorities(ctx, c.Set)
	if found.HasKeys {
		key, err := certs.LoadTokenKey(ctx, c.Set)
		found.OtherSigningKey, found.Unknown = err == nil && !key.AcceptsAllOf(contents.Keys), err
	}
	return found
}

func requireNoClaims(ctx context.Context, set owned.Set) error {
	namespaces, err := teardown.HostNamespaces(ctx, set)
	if err != nil {
		return err
	}
	stored, err := clusters.AllStoredData(ctx, set, namespaces)
	if len(stored) > 0 {
		return report.Waiting(controlplanev1.BoundClaimsReason,
			"its claims' volumes, shared resources and snapshots would be lost, among them %s; save their data and delete them first",
			stored[0])
	}
	return err
}

func awaitVacated(ctx context.Context, set owned.Set) error {
	var (
		namespaces corev1.NamespaceList
		bindings   rbacv1.ClusterRoleBindingList
	)
	marked := client.MatchingLabels(set.Labels())
	err := errors.Join(set.Host.List(ctx, &namespaces, marked), set.Host.List(ctx, &bindings, marked))
	if len(namespaces.Items)+len(bindings.Items) > 0 {
		return report.Waiting("Vacating", "waiting for the tenant's pods and namespaces to leave this host")
	}
	return err
}
