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
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/offhours"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/endpoint"
	"nestling.example/nestling/manager/cluster/internal/hostnames"
	"nestling.example/nestling/manager/cluster/internal/isolation"
	"nestling.example/nestling/manager/netprobe"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/sleep/expiry"
)

var hostnamePath = field.NewPath("spec", "expose", "hostname")

// checker is the NestedCluster's validating webhook.
type checker struct {
	host      *owned.Host
	hostnames *hostnames.Registry
}

// check gets no old object for a creation.
func (c checker) check(ctx context.Context, nested, old *infrav1.NestedCluster) (admit.Verdict, error) {
	limits, err := policy.Fresh(ctx, c.host, nested.Namespace)
	if err != nil {
		return admit.Verdict{}, err
	}
	excess, excessErr := c.checkPolicy(ctx, limits, nested, old)
	taken, takenErr := checkAPIHostname(ctx, c.host, nested, old)
	served, servedErr := checkUnserved(ctx, c.hostnames, nested, old)
	unlisted, unlistedErr := c.checkRouteRight(ctx, limits, nested, old)
	unissued, issuerErr := c.checkIssuer(ctx, nested, old)
	cluster, _, ownerErr := clusters.OwnerOfPart(ctx, c.host, nested.ObjectMeta, infrav1.NestedClusterKind)
	if err := errors.Join(excessErr, takenErr, servedErr, unlistedErr, issuerErr, ownerErr); err != nil {
		return admit.Verdict{}, err
	}
	lifetime := expiry.CheckLifetime(cluster, nested, old, c.host.Clock.Now())
	problems := slices.Concat(excess, taken, served, lifetime, checkSpec(nested, old), unlisted, unissued)
	return admit.Verdict{Problems: problems, Warnings: c.warnings(ctx, nested)}, nil
}

// checkPolicy lets an existing cluster keep what a tightened policy no longer allows.
func (c checker) checkPolicy(ctx context.Context, limits policy.Policy, nested, old *infrav1.NestedCluster) (field.ErrorList, error) {
	excess := limits.ExceededByCluster(nested.Namespace, nested.Spec.NestedClusterSettings)
	if old != nil {
		return policy.Added(excess, limits.ExceededByCluster(old.Namespace, old.Spec.NestedClusterSettings)), nil
	}
	tooMany, err := limits.ExceededByCreation(ctx, c.host.Live, nested, &infrav1.NestedClusterList{})
	excess = append(excess, tooMany...)
	if limits.IsKept {
		// What a policy granted before it went is only for the clusters that it had.
		excess = append(excess, policy.Builtin().ExceededByCluster(nested.Namespace, nested.Spec.NestedClusterSettings)...)
	}
	probe, _ := netprobe.Read(ctx, c.host, c.host.OwnNamespace) // Without it, the new tenant waits.
	if isolation.RefusesTenants(probe, limits.Enforce.NetworkIsolation) {
		excess = append(excess, field.Forbidden(field.NewPath("spec"), isolation.IgnoredMessage))
	}
	return excess, err
}

// checkRouteRight lets only those who may create TLSRoutes choose a name on a Gateway, unless the policy lists names.
func (c checker) checkRouteRight(ctx context.Context, limits policy.Policy, nested, old *infrav1.NestedCluster) (field.ErrorList, error) {
	isUnchanged := old != nil && equality.Semantic.DeepEqual(nested.Spec.Expose, old.Spec.Expose)
	if nested.Spec.Expose.Type != infrav1.ExposeGateway || len(limits.Hostnames) > 0 || isUnchanged {
		return nil, nil
	}
	allowed, err := admit.AuthorMay(ctx, c.host, authorizationv1.ResourceAttributes{
		Namespace: nested.Namespace, Verb: "create", Group: gatewayv1.GroupName, Resource: "tlsroutes",
	})
	if err != nil || allowed {
		return nil, err
	}
	why := fmt.Sprintf("%s lists no limits.hostnames, and you may not create TLSRoutes in this namespace yourself", limits)
	return field.ErrorList{field.Forbidden(hostnamePath, why)}, nil
}

// checkIssuer lets only those who may use an external issuer have it sign a new name.
func (c checker) checkIssuer(ctx context.Context, nested, old *infrav1.NestedCluster) (field.ErrorList, error) {
	if name := nested.Spec.Expose.Hostname; old == nil || name == "" || name == old.Spec.Expose.Hostname {
		return nil, nil
	}
	cluster, _ := clusters.Owner(ctx, c.host, old.ObjectMeta)
	if cluster == nil {
		return nil, nil
	}
	if plane, _ := clusters.ControlPlane(ctx, c.host, cluster); plane.Spec.Certificates.ExternalIssuerRef == nil {
		return nil, nil
	}
	return admit.MayUseIssuer(ctx, c.host, nested.Namespace, hostnamePath)
}

// warnings tells of a missing Gateway. That is no reason to refuse, since it may be about to come, as from Git.
func (c checker) warnings(ctx context.Context, nested *infrav1.NestedCluster) []string {
	if nested.Spec.Expose.Type != infrav1.ExposeGateway {
		return nil
	}
	key := endpoint.GatewayOf(nested)
	if err := c.host.Live.Get(ctx, key, &gatewayv1.Gateway{}); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return []string{fmt.Sprintf("spec.expose.parentRef: the host has no Gateway %s", key)}
	}
	return nil
}

// checkSpec has the checks that need nothing from the host.
func checkSpec(nested, old *infrav1.NestedCluster) field.ErrorList {
	path := field.NewPath("spec")
	problems := slices.Concat(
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
	return problems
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

// checkUnserved refuses a new name for an API that a tenant's Ingress or route has, since that would lose it.
func checkUnserved(ctx context.Context, registry *hostnames.Registry, nested, old *infrav1.NestedCluster) (field.ErrorList, error) {
	name := hostnames.APIName(nested)
	if name == "" || old != nil && hostnames.APIName(old) == name {
		return nil, nil
	}
	if isServed, err := registry.IsServed(ctx, name); err != nil || !isServed {
		return nil, err
	}
	const why = "a cluster's Ingress or route has this name; choose another"
	return field.ErrorList{field.Invalid(hostnamePath, name, why)}, nil
}

// checkAPIHostname refuses a name under which a Gateway leads to another cluster's API already.
func checkAPIHostname(ctx context.Context, host client.Reader, nested, old *infrav1.NestedCluster) (field.ErrorList, error) {
	sharesName := func(other infrav1.NestedCluster) bool {
		return other.Spec.Expose.Type == infrav1.ExposeGateway && other.Spec.Expose.Hostname == nested.Spec.Expose.Hostname &&
			endpoint.GatewayOf(&other) == endpoint.GatewayOf(nested) && other.DeletionTimestamp == nil
	}
	if nested.Spec.Expose.Type != infrav1.ExposeGateway || old != nil && sharesName(*old) {
		return nil, nil
	}
	var all infrav1.NestedClusterList
	err := host.List(ctx, &all, client.UnsafeDisableDeepCopy)
	if err != nil || !slices.ContainsFunc(all.Items, func(other infrav1.NestedCluster) bool {
		return client.ObjectKeyFromObject(&other) != client.ObjectKeyFromObject(nested) && sharesName(other)
	}) {
		return nil, err
	}
	why := fmt.Sprintf("another cluster has this name on the Gateway %s; choose another", endpoint.GatewayOf(nested))
	return field.ErrorList{field.Invalid(hostnamePath, nested.Spec.Expose.Hostname, why)}, nil
}
