// Package fairness is the controller that gives each agent a queue of its own in the host's API servers. A FlowSchema cannot
// match names by a pattern, so it keeps one that lists every agent.
package fairness

import (
	"cmp"
	"context"
	"slices"

	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	flowcontrolapply "k8s.io/client-go/applyconfigurations/flowcontrol/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// agentsFlow names the FlowSchema, and the shipped priority level that it leads to.
const agentsFlow = "nestling-agents"

type reconciler struct{ host client.Client }

// Register adds the controller to a manager.
func Register(manager ctrl.Manager, host client.Client) error {
	changed := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	return ctrl.NewControllerManagedBy(manager).Named("fairness").
		Watches(&clusterv1.Cluster{}, clusters.EnqueueOne, changed).
		Watches(&flowcontrolv1.FlowSchema{}, clusters.EnqueueOne, changed).
		Complete(reconciler{host})
}

func (r reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	var all clusterv1.ClusterList
	if err := r.host.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return ctrl.Result{}, err
	}
	slices.SortFunc(all.Items, func(a, b clusterv1.Cluster) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	rules := flowcontrolapply.PolicyRulesWithSubjects().WithResourceRules(flowcontrolapply.ResourcePolicyRule().
		WithVerbs("*").WithAPIGroups("*").WithResources("*").WithNamespaces("*").WithClusterScope(true))
	for _, cluster := range all.Items {
		if cluster.Spec.InfrastructureRef.Kind == infrav1.NestedClusterKind {
			agent := clusters.Tenant(&cluster).ObjectName(tenant.Agent)
			account := flowcontrolapply.ServiceAccountSubject().WithNamespace(cluster.Namespace).WithName(agent)
			rules.WithSubjects(flowcontrolapply.Subject().WithKind(flowcontrolv1.SubjectKindServiceAccount).WithServiceAccount(account))
		}
	}
	if len(rules.Subjects) == 0 {
		unused := &flowcontrolv1.FlowSchema{ObjectMeta: metav1.ObjectMeta{Name: agentsFlow}}
		return ctrl.Result{}, client.IgnoreNotFound(r.host.Delete(ctx, unused))
	}
	spec := flowcontrolapply.FlowSchemaSpec().
		WithMatchingPrecedence(5000).WithRules(rules).
		WithPriorityLevelConfiguration(flowcontrolapply.PriorityLevelConfigurationReference().WithName(agentsFlow)).
		WithDistinguisherMethod(flowcontrolapply.FlowDistinguisherMethod().WithType(flowcontrolv1.FlowDistinguisherMethodByUserType))
	flow := flowcontrolapply.FlowSchema(agentsFlow).WithLabels(owned.Managed).WithSpec(spec)
	return ctrl.Result{}, r.host.Apply(ctx, flow, client.ForceOwnership)
}
