package routes

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// tenantParents returns the status of a tenant's route. It keeps the entries of the tenant's own controllers, and has for
// each offered Gateway either the refusal or what the host's controller says of the copy.
func tenantParents(
	settings translate.Tenant, source tenant.Route, host *tenant.Route, refusal error, now metav1.Time,
) []gatewayv1.RouteParentStatus {
	parents := ownParents(source)
	for _, parent := range source.ParentRefs {
		entry := gatewayv1.RouteParentStatus{ParentRef: parent, ControllerName: tenant.HostController}
		onHost, isOffered := parentOnHost(settings.Limits.Gateways, source.Namespace, parent)
		switch {
		case !isOffered:
		case refusal != nil:
			entry.Conditions = refusedParent(source, refusal, now)
		case host != nil:
			entry.Conditions = parentConditions(settings, source, *host, onHost)
		}
		if len(entry.Conditions) > 0 {
			parents = append(parents, entry)
		}
	}
	return parents
}

// ownParents returns the entries of the tenant's own controllers. It is never nil, which the schema refuses.
func ownParents(source tenant.Route) []gatewayv1.RouteParentStatus {
	isHosts := func(entry gatewayv1.RouteParentStatus) bool { return entry.ControllerName == tenant.HostController }
	return slices.DeleteFunc(append([]gatewayv1.RouteParentStatus{}, source.Status.Parents...), isHosts)
}

func refusedParent(source tenant.Route, refusal error, now metav1.Time) []metav1.Condition {
	refused := metav1.Condition{
		Type: string(gatewayv1.RouteConditionAccepted), Status: metav1.ConditionFalse, Reason: translate.RefusedReason,
		Message: refusal.Error(), ObservedGeneration: source.Generation, LastTransitionTime: now,
	}
	for _, entry := range source.Status.Parents {
		if said := meta.FindStatusCondition(entry.Conditions, refused.Type); said != nil && said.Reason == translate.RefusedReason {
			refused.LastTransitionTime = said.LastTransitionTime
		}
	}
	return []metav1.Condition{refused}
}

func parentConditions(settings translate.Tenant, source, host tenant.Route, parent gatewayv1.ParentReference) []metav1.Condition {
	var conditions []metav1.Condition
	for _, entry := range host.Status.Parents {
		named, _ := parentOnHost(settings.Limits.Gateways, host.Namespace, entry.ParentRef)
		if equality.Semantic.DeepEqual(named, parent) {
			conditions = slices.Clone(entry.Conditions)
		}
	}
	for i, condition := range conditions {
		conditions[i].Message = settings.Message(condition.Message)
		conditions[i].ObservedGeneration = copier.ObservedGeneration(condition.ObservedGeneration, host.Generation, source.Generation)
	}
	return conditions
}

// setParents writes nothing if only the order differs, since another controller may put its entries in any.
func setParents[T objects.Object](ctx context.Context, to objects.StatusAPI[T], source T, parents []gatewayv1.RouteParentStatus) error {
	current := tenant.RouteOf(source).Status.Parents
	isNew := func(entry gatewayv1.RouteParentStatus) bool {
		return !slices.ContainsFunc(current, func(has gatewayv1.RouteParentStatus) bool { return equality.Semantic.DeepEqual(has, entry) })
	}
	if len(parents) == len(current) && !slices.ContainsFunc(parents, isNew) {
		return nil
	}
	_, err := objects.SetStatus(ctx, to, source, func(changed T) { tenant.RouteOf(changed).Status.Parents = parents })
	return err
}
