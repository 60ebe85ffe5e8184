package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/offhours"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/sleep/expiry"
)

func (r *reconciler) check(ctx context.Context, nested, old *infrav1.NestedCluster) (admit.Verdict, error) {
	limits, err := policy.Fresh(ctx, r.host, nested.Namespace)
	if err != nil {
		return admit.Verdict{}, err
	}
	excess := limits.ExceededByCluster(nested.Namespace, nested.Spec.NestedClusterSettings)
	if old != nil {
		excess = policy.Added(excess, limits.ExceededByCluster(old.Namespace, old.Spec.NestedClusterSettings))
	} else {
		tooMany, err := limits.ExceededByCreation(ctx, r.host.Live, nested, &infrav1.NestedClusterList{})
		if err != nil {
			return admit.Verdict{}, err
		}
		excess = append(excess, tooMany...)
		if limits.IsKept {
			// What a policy granted before it went is only for the clusters that it had.
			excess = append(excess, policy.Builtin().ExceededByCluster(nested.Namespace, nested.Spec.NestedClusterSettings)...)
		}
		if refusesTenants(r.network.view(ctx).probe, limits.Enforce.NetworkIsolation) {
			excess = append(excess, field.Forbidden(field.NewPath("spec"), ignoredMessage))
		}
	}
	cluster, _, ownerErr := clusters.OwnerOfPart(ctx, r.host, nested.ObjectMeta, infrav1.NestedClusterKind)
	taken, err := checkAPIHostname(ctx, r.host, nested, old)
	served, servedErr := checkUnserved(ctx, r.hostnames, nested, old)
	if err := errors.Join(ownerErr, err, servedErr); err != nil {
		return admit.Verdict{}, err
	}
	path := field.NewPath("spec")
	problems := slices.Concat(excess, taken, served, expiry.CheckLifetime(cluster, nested, old, r.host.Clock.Now()),
		workload.CheckResources(path.Child("agent", "resources"), nested.Spec.Agent.Resources),
		validation.ValidateAnnotations(nested.Spec.Expose.Annotations, path.Child("expose", "annotations")),
		policy.CheckQuota(path.Child("workloads", "quota"), nested.Spec.Workloads.Quota),
		policy.CheckPlacement(path.Child("workloads"), nested.Spec.Workloads.Placement),
	)
	if old != nil {
		problems = append(problems, checkNodes(path, nested, old)...)
	}
	if schedule := nested.Spec.Lifecycle.SleepSchedule; schedule != nil {
		_, invalid := offhours.Parse(*schedule)
		problems = append(problems, invalid...)
	}
	expose := nested.Spec.Expose
	usesUnlistedName := expose.Type == infrav1.ExposeGateway && len(limits.Hostnames) == 0
	if usesUnlistedName && (old == nil || !equality.Semantic.DeepEqual(expose, old.Spec.Expose)) {
		allowed, err := admit.AuthorMay(ctx, r.host, authorizationv1.ResourceAttributes{
			Namespace: nested.Namespace, Verb: "create", Group: gatewayv1.GroupName, Resource: "tlsroutes",
		})
		if err != nil {
			return admit.Verdict{}, err
		}
		if !allowed {
			why := fmt.Sprintf("%s lists no limits.hostnames, and you may not create TLSRoutes in this namespace yourself", limits)
			problems = append(problems, field.Forbidden(path.Child("expose", "hostname"), why))
		}
	}
	verdict := admit.Verdict{Problems: problems}
	if expose.Type == infrav1.ExposeGateway {
		// It may be about to come, as from Git.
		key := gatewayOf(nested)
		if err := r.host.Live.Get(ctx, key, &gatewayv1.Gateway{}); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
			verdict.Warnings = append(verdict.Warnings, fmt.Sprintf("spec.expose.parentRef: the host has no Gateway %s", key))
		}
	}
	if name := nested.Spec.Expose.Hostname; old != nil && name != "" && name != old.Spec.Expose.Hostname && r.hasExternalIssuer(ctx, old) {
		refusal, err := admit.MayUseIssuer(ctx, r.host, nested.Namespace, path.Child("expose", "hostname"))
		verdict.Problems = append(verdict.Problems, refusal...)
		return verdict, err
	}
	return verdict, nil
}

func checkNodes(path *field.Path, nested, old *infrav1.NestedCluster) field.ErrorList {
	now, was := nested.Spec.Expose, old.Spec.Expose
	moves := now.Type != was.Type || now.Hostname != was.Hostname || now.Port != was.Port
	switch {
	case nested.IsDedicated() != old.IsDedicated():
		return field.ErrorList{field.Forbidden(path.Child("nodes", "type"), "cannot change after creation")}
	// Behind a name of the user's own, the way to the API may change.
	case old.IsDedicated() && moves && slices.Contains(old.Status.ExternalEndpoints, old.Spec.ControlPlaneEndpoint):
		return field.ErrorList{field.Forbidden(path.Child("expose"), "its type, hostname and port cannot change, since the nodes dial "+
			old.Spec.ControlPlaneEndpoint.String())}
	}
	return nil
}

func (r *reconciler) hasExternalIssuer(ctx context.Context, nested *infrav1.NestedCluster) bool {
	cluster, _ := clusters.Owner(ctx, r.host, nested.ObjectMeta)
	if cluster == nil {
		return false
	}
	plane, _ := clusters.ControlPlane(ctx, r.host, cluster)
	return plane.Spec.Certificates.ExternalIssuerRef != nil
}
