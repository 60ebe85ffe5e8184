package controlplane

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/policy"
	"nestling.example/nestling/internal/workload"
)

func (r *reconciler) check(ctx context.Context, plane, old *controlplanev1.NestedControlPlane) (admit.Verdict, error) {
	spec, path := plane.Spec, field.NewPath("spec")
	limits, err := policy.Fresh(ctx, r.host, plane.Namespace)
	if err != nil {
		return admit.Verdict{}, err
	}
	excess := limits.ExceededByControlPlane(spec.NestedControlPlaneSettings, r.imageRepository)
	if old != nil {
		excess = policy.Added(excess, limits.ExceededByControlPlane(old.Spec.NestedControlPlaneSettings, r.imageRepository))
	}
	problems := slices.Concat(excess,
		workload.CheckResources(path.Child("apiServer", "resources"), spec.APIServer.Resources),
		workload.CheckResources(path.Child("controllerManager", "resources"), spec.ControllerManager.Resources),
		workload.CheckResources(path.Child("etcd", "resources"), spec.Etcd.Resources),
		policy.CheckPlacement(path.Child("placement"), spec.Placement),
		certs.Check(path.Child("certificates"), spec.Certificates),
	)
	if old != nil && !equality.Semantic.DeepEqual(spec.Etcd.Storage, old.Spec.Etcd.Storage) {
		problems = append(problems, field.Forbidden(path.Child("etcd", "storage"), "cannot change after creation; to grow the volume, edit etcd's PersistentVolumeClaim"))
	}
	if old != nil && cmp.Or(spec.Certificates.Issuer, controlplanev1.BuiltinIssuer) != cmp.Or(old.Spec.Certificates.Issuer, controlplanev1.BuiltinIssuer) {
		problems = append(problems, field.Forbidden(path.Child("certificates", "issuer"), "cannot change after creation"))
	}
	if issuer := spec.Certificates.ExternalIssuerRef; issuer != nil && (old == nil || !equality.Semantic.DeepEqual(issuer, old.Spec.Certificates.ExternalIssuerRef)) {
		refusal, err := admit.MayUseIssuer(ctx, r.host, plane.Namespace, path.Child("certificates", "externalIssuerRef"))
		return admit.Verdict{Problems: append(problems, refusal...)}, err
	}
	return admit.Verdict{Problems: problems}, nil
}
