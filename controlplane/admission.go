package controlplane

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/robfig/cron/v3"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/controlplane/statesecret"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/policy"
)

func (r *reconciler) check(ctx context.Context, plane, old *controlplanev1.NestedControlPlane) (admit.Verdict, error) {
	spec, path := plane.Spec, field.NewPath("spec")
	limits, err := policy.Fresh(ctx, r.host, plane.Namespace)
	if err != nil {
		return admit.Verdict{}, err
	}
	excess := limits.ExceededByControlPlane(plane, r.options.ImageRepository)
	if old != nil {
		excess = limits.AddedToControlPlane(plane, old, r.options.ImageRepository)
	} else {
		tooMany, err := limits.ExceededByCreation(ctx, r.host.Live, plane, &controlplanev1.NestedControlPlaneList{})
		if err != nil {
			return admit.Verdict{}, err
		}
		excess = append(excess, tooMany...)
	}
	problems := slices.Concat(excess,
		workload.CheckResources(path.Child("apiServer", "resources"), spec.APIServer.Resources),
		workload.CheckResources(path.Child("controllerManager", "resources"), spec.ControllerManager.Resources),
		workload.CheckResources(path.Child("etcd", "resources"), spec.Etcd.Resources),
		policy.CheckPlacement(path.Child("placement"), spec.Placement),
		checkDurability(path, spec),
		certs.Check(path.Child("certificates"), spec.Certificates),
	)
	if old != nil {
		state, err := r.stateOf(ctx, old)
		if err != nil {
			return admit.Verdict{}, err
		}
		problems = slices.Concat(problems, checkChange(path, spec, old.Spec, state.Versions), r.checkJoinedNodes(ctx, plane, old, state))
	}
	verdict := admit.Verdict{Problems: problems}
	if old == nil || spec.Version != old.Spec.Version {
		if err := r.checkAgainstHost(ctx, path.Child("version"), spec.Version, &verdict); err != nil {
			return admit.Verdict{}, err
		}
	}
	issuer := spec.Certificates.ExternalIssuerRef
	if issuer != nil && (old == nil || !equality.Semantic.DeepEqual(issuer, old.Spec.Certificates.ExternalIssuerRef)) {
		refusal, err := admit.MayUseIssuer(ctx, r.host, plane.Namespace, path.Child("certificates", "externalIssuerRef"))
		verdict.Problems = append(verdict.Problems, refusal...)
		return verdict, err
	}
	return verdict, nil
}

func (r *reconciler) checkScale(ctx context.Context, scale, _ *autoscalingv1.Scale) (admit.Verdict, error) {
	if scale.Spec.Replicas == 0 {
		var old controlplanev1.NestedControlPlane
		if err := r.host.Live.Get(ctx, client.ObjectKeyFromObject(scale), &old); err != nil {
			return admit.Verdict{}, err
		}
		plane := old.DeepCopy()
		plane.Spec.Replicas = &scale.Spec.Replicas
		state, err := r.stateOf(ctx, &old)
		return admit.Verdict{Problems: r.checkJoinedNodes(ctx, plane, &old, state)}, err
	}
	limits, err := policy.Fresh(ctx, r.host, scale.Namespace)
	return admit.Verdict{Problems: limits.ExceededByScale(scale.Spec.Replicas)}, err
}

func (r *reconciler) checkAgainstHost(ctx context.Context, path *field.Path, wanted string, verdict *admit.Verdict) error {
	host, err := platform.Version(ctx, r.options.Discovery)
	if err != nil {
		return err
	}
	moreRanges, err := clusters.MoreServiceRanges(ctx, r.host.Live)
	if err != nil {
		return err
	}
	switch warning, refusal := version.CheckTenant(wanted, host, len(moreRanges) > 0); {
	case refusal != nil:
		verdict.Problems = append(verdict.Problems, field.Invalid(path, wanted, refusal.Error()))
	case warning != "":
		verdict.Warnings = append(verdict.Warnings, path.String()+": "+warning)
	}
	return nil
}

func checkDurability(path *field.Path, spec controlplanev1.NestedControlPlaneSpec) (problems field.ErrorList) {
	if spec.Etcd.Storage.Type == controlplanev1.EphemeralStorage {
		for name, asked := range map[*field.Path]bool{
			path.Child("etcd", "replicas"): spec.Etcd.Replicas > 1, path.Child("restoreFrom"): spec.RestoreFrom != nil,
		} {
			if asked {
				const why = "with ephemeral storage a cluster has one etcd member, and cannot be restored"
				problems = append(problems, field.Forbidden(name, why))
			}
		}
	}
	if backup := spec.Backup; backup != nil && backup.Schedule != "" {
		if _, err := cron.ParseStandard(strings.Replace(backup.Schedule, "TZ", "?", 1)); err != nil {
			problems = append(problems, field.Invalid(path.Child("backup", "schedule"), backup.Schedule,
				`must be a cron expression without a time zone, such as "0 3 * * *"`))
		}
	}
	return problems
}

func checkChange(path *field.Path, spec, old controlplanev1.NestedControlPlaneSpec, versions plan.VersionState) (problems field.ErrorList) {
	forbid := func(broken bool, at *field.Path, why string) {
		if broken {
			problems = append(problems, field.Forbidden(at, why))
		}
	}
	forbid(!equality.Semantic.DeepEqual(spec.Etcd.Storage, old.Etcd.Storage), path.Child("etcd", "storage"),
		"cannot change after creation; to grow the volume, edit etcd's PersistentVolumeClaim")
	forbid(cmp.Or(spec.Certificates.Issuer, controlplanev1.BuiltinIssuer) != cmp.Or(old.Certificates.Issuer, controlplanev1.BuiltinIssuer),
		path.Child("certificates", "issuer"), "cannot change after creation")
	hasRun := versions.Started != ""
	forbid(hasRun && spec.APIServer.Encryption == nil && old.APIServer.Encryption != nil, path.Child("apiServer", "encryption"),
		"cannot be removed, since nothing could read the encrypted Secrets; to stop encrypting, make identity its first provider")
	restoresLate := spec.RestoreFrom != nil && (hasRun || old.RestoreFrom == nil)
	forbid(restoresLate && !equality.Semantic.DeepEqual(spec.RestoreFrom, old.RestoreFrom), path.Child("restoreFrom"),
		"can be set only at creation; to restore in place, run `nestling restore`")
	if err := versions.Allows(spec.Version); err != nil && spec.Version != old.Version {
		problems = append(problems, field.Invalid(path.Child("version"), spec.Version, err.Error()))
	}
	return problems
}

// stateOf reads the saved state, since a status can be missing or behind.
func (r *reconciler) stateOf(ctx context.Context, plane *controlplanev1.NestedControlPlane) (plan.State, error) {
	owner := clusters.OwnerTenant(plane)
	if owner.Name == "" {
		return plan.State{}, nil
	}
	var record corev1.Secret
	if err := r.host.Live.Get(ctx, client.ObjectKey{Namespace: plane.Namespace, Name: etcd.StateSecret(owner)}, &record); err != nil {
		return plan.State{}, client.IgnoreNotFound(err)
	}
	return plan.ParseState(record.Name, record.Data[statesecret.Key])
}

// checkMove refuses the pause with which clusterctl begins a move. A move to a directory does not wait for the block.
func (r *reconciler) checkMove(ctx context.Context, cluster, _ *clusterv1.Cluster) (verdict admit.Verdict, _ error) {
	plane := &controlplanev1.NestedControlPlane{}
	err := r.host.Live.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: cluster.Spec.ControlPlaneRef.Name}, plane)
	if why := plane.Annotations[plan.BlockMoveAnnotation]; why != "" {
		verdict.Problems = field.ErrorList{field.Forbidden(field.NewPath("spec", "paused"), why)}
	}
	return verdict, err
}
