package controlplane

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"golang.org/x/mod/semver"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/tenant"
)

// reportState shows in the status what others need of the state.
func (a *actor) reportState() {
	status, state := &a.plane.Status, a.next.State
	status.Mode, status.Stopping, status.Requests = a.next.Mode, state.Stop.Stage, state.Answers
	status.LastWakeTime, status.LastRestoreTime = state.WokeAt, state.RestoredAt
	status.Backups = nil
	for _, name := range state.Backups {
		created := metav1.NewTime(backup.CreationTime(name)).Rfc3339Copy()
		status.Backups = append(status.Backups, controlplanev1.BackupStatus{Name: controlplanev1.BackupName(name), CreationTime: created})
	}
	a.reportVersions()
}

func (a *actor) reportActivity() {
	a.plane.Status.LastActivity = a.next.State.Idle.LastUse
	a.pass.RequeueAt(a.next.Idle.RecheckAt)
	record := func(condition string, matters bool, problem error) {
		if matters {
			a.pass.Record(condition, problem)
		} else {
			conditions.Delete(a.plane, condition)
		}
	}
	record(controlplanev1.ActivityKnownCondition, a.seen.Lifecycle.DependsOnActivity(), a.next.Idle.Unknown)
	record(controlplanev1.CanSleepCondition, a.seen.Lifecycle.Sleeps(), a.next.Idle.NoSleep)
}

func (a *actor) reportVersions() {
	status, state := &a.plane.Status, a.next.State
	status.Version = cmp.Or(state.Versions.Complete, state.Versions.Started)
	if status.Version == "" && state.Asleep {
		status.Version = a.plane.Spec.Version
	}
	counts := map[string]int32{}
	for _, server := range a.seen.APIServers {
		counts[server.Version]++
	}
	if len(counts) == 0 && status.Version != "" {
		counts[status.Version] = 0
	}
	status.Versions = nil
	for _, name := range slices.SortedFunc(maps.Keys(counts), semver.Compare) {
		status.Versions = append(status.Versions, clusterv1.StatusVersion{Version: name, Replicas: counts[name]})
	}
}

func (a *actor) reportRestore(problem error) {
	if problem == nil && a.next.State.RestoredAt.IsZero() {
		conditions.Delete(a.plane, controlplanev1.RestoredCondition)
		return
	}
	a.pass.Record(controlplanev1.RestoredCondition, problem)
}

func reportReplicas(status *controlplanev1.NestedControlPlaneStatus, cluster tenant.Cluster, observed appsv1.DeploymentStatus) {
	status.Selector = labels.Set(cluster.Selector(tenant.APIServer)).String()
	status.Replicas, status.ReadyReplicas = &observed.Replicas, &observed.ReadyReplicas
	status.AvailableReplicas, status.UpToDateReplicas = &observed.AvailableReplicas, &observed.UpdatedReplicas
}

func reportExpiry(status *controlplanev1.NestedControlPlaneStatus, cluster tenant.Cluster, expiry map[certs.Name]time.Time) {
	status.Certificates = nil
	for _, name := range slices.Sorted(maps.Keys(expiry)) {
		status.Certificates = append(status.Certificates, controlplanev1.CertificateStatus{
			SecretName: meta.ObjectName(name.Secret(cluster)), ExpirationTime: metav1.NewTime(expiry[name]),
		})
	}
}
