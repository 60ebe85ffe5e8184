package controlplane

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/controlplane/internal/apiconfig"
	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

const purposeLabel = tenant.Domain + "/purpose"

// RunBackupTask is what the containers of the backup Jobs run. Their volumes are under root.
func RunBackupTask(ctx context.Context, task, root string, log io.Writer) error {
	return backup.Run(ctx, task, root, log)
}

func purposeOf(job *batchv1.Job) plan.Purpose { return plan.Purpose(job.Labels[purposeLabel]) }

func jobLabels(cluster tenant.Cluster, purpose plan.Purpose) labels.Set {
	return labels.Merge(cluster.Selector(tenant.Backup), labels.Set{purposeLabel: string(purpose)})
}

func (a *actor) jobSpec(purpose plan.Purpose, grants *backup.Grants) batchv1.JobSpec {
	state, restore, encryption := a.next.State, a.next.State.Restore, a.inputs.Files[inputs.Encryption]
	switch purpose {
	case plan.Verifying:
		return a.jobsWith(inputs.RestoreKey(state)).Verify(restore.Backup)
	case plan.Restoring:
		tokens := backup.Tokens{Remove: restore.OtherSigningKey, Grants: grants}
		if encryption != nil {
			tokens.EncryptionEntry = inputs.Encryption
		}
		return a.jobsWith(inputs.RestoreKey(state)).Restore(restore.Backup, restore.Etcd, restore.Bump, tokens)
	default:
		writing, _ := apiconfig.KeyHashes(encryption)
		return a.jobsWith(inputs.Backup).Save(state.SeriesID, backup.Contents{
			KubernetesVersion: cmp.Or(state.Versions.Started, a.plane.Spec.Version), EtcdVersion: state.Etcd.Version,
			EncryptionKeys: writing, HasDedicatedNodes: state.HasDedicatedNodes, IssuerID: state.Issuers.ID,
		})
	}
}

func (a *actor) jobsWith(store string) backup.Jobs {
	return backup.Jobs{
		Set: a.Set, Settings: a.settings, Image: a.options.OwnImage, Proxy: a.policy.Enforce.Proxy,
		StoreSecret: inputs.SecretName(a.Cluster), StoreEntry: store, ServiceAccount: a.inputs.Store(store).ServiceAccount,
	}
}

func (a *actor) startJob(ctx context.Context, action plan.StartJob) error {
	job := &batchv1.Job{ObjectMeta: a.Meta(action.Name)}
	if found, err := a.Load(ctx, job); found || err != nil {
		return err
	}
	if err := removeJobs(ctx, a.Set, action.Purpose); err != nil {
		return err
	}
	var grants *backup.Grants
	if action.Purpose == plan.Restoring && !a.next.State.Restore.IsOnArrival() {
		current, err := currentGrants(ctx, a.Host.Live, a.Cluster)
		if err != nil {
			return err
		}
		grants = current
		if err := teardown.RetainUntilSynced(ctx, a.Set); err != nil {
			return err
		}
	}
	job.Labels, job.Spec = jobLabels(a.Cluster, action.Purpose), a.jobSpec(action.Purpose, grants)
	return a.Save(ctx, job)
}

func listJobs(ctx context.Context, set owned.Set) ([]batchv1.Job, error) {
	var jobs batchv1.JobList
	err := set.Host.List(ctx, &jobs, client.InNamespace(set.Cluster.Namespace), client.MatchingLabels(set.Cluster.Selector(tenant.Backup)))
	return jobs.Items, err
}

func removeJobs(ctx context.Context, set owned.Set, purposes ...plan.Purpose) error {
	jobs, err := listJobs(ctx, set)
	for _, job := range jobs {
		if slices.Contains(purposes, purposeOf(&job)) {
			err = errors.Join(err, set.Remove(ctx, &job))
		}
	}
	return err
}

// ensureBackups answers a request even if the host refuses the schedule.
func (a *actor) ensureBackups(ctx context.Context) error {
	scheduleErr := a.ensureSchedule(ctx)
	problem := a.runStep(ctx, a.next.Backup)
	if scheduleErr != nil {
		return scheduleErr
	}
	return problem
}

// ensureSchedule leaves the timing to the host, so that backups go on while the manager is down.
func (a *actor) ensureSchedule(ctx context.Context) error {
	schedule := &batchv1.CronJob{ObjectMeta: a.Meta(a.Cluster.ObjectName(tenant.Backup))}
	if a.seen.NoBackupStore != nil || a.settings.Backup.Schedule == "" || a.next.State.Versions.Started == "" {
		return a.Remove(ctx, schedule)
	}
	schedule.Spec = batchv1.CronJobSpec{
		Schedule: a.settings.Backup.Schedule, TimeZone: new("Etc/UTC"), ConcurrencyPolicy: batchv1.ForbidConcurrent,
		// Its pruning could take away the backup that is being restored. A backup that was missed during a sleep must wait for etcd.
		Suspend:                    new(a.next.Stopped != nil || a.next.State.Restore != nil || !a.next.Etcd.Ready),
		SuccessfulJobsHistoryLimit: new(int32(1)), FailedJobsHistoryLimit: new(int32(1)),
		JobTemplate: batchv1.JobTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels.Merge(a.Labels(), jobLabels(a.Cluster, plan.Scheduled))},
			Spec:       a.jobSpec(plan.Scheduled, nil),
		},
	}
	return a.Apply(ctx, schedule)
}
