package cli

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
)

// parts are the resources of one tenant. One that could not be read is empty, and missing says why.
type parts struct {
	cluster *clusterv1.Cluster
	nested  *infrav1.NestedCluster
	plane   *controlplanev1.NestedControlPlane
	missing error
}

func (h *host) partsOf(ctx context.Context, cluster *clusterv1.Cluster) parts {
	nested, nestedErr := clusters.Infrastructure(ctx, h, cluster)
	plane, planeErr := clusters.ControlPlane(ctx, h, cluster)
	return parts{cluster, nested, plane, cmp.Or(nestedErr, planeErr)}
}

// step is one aspect of a tenant, and how it is doing.
type step struct {
	title string
	metav1.Condition
}

func (s step) done() bool { return s.Status == metav1.ConditionTrue }

func (p parts) step(title string, object conditions.Getter, conditionType string) step {
	if condition := conditions.Get(object, conditionType); condition != nil {
		return step{title, *condition}
	}
	message := "no controller has looked at it yet; " +
		"check that Cluster API's and Nestling's managers run, and that the Cluster is not paused"
	if p.missing != nil {
		message = p.missing.Error()
	}
	return step{title, metav1.Condition{Reason: "Pending", Message: message}}
}

// steps returns what a tenant needs to be of use, in the order in which it comes.
func (p parts) steps() []step {
	steps := []step{
		p.step("Endpoint", p.nested, infrav1.EndpointReadyCondition),
		p.step("Certificates", p.plane, controlplanev1.CertificatesAvailableCondition),
		p.step("etcd", p.plane, controlplanev1.EtcdAvailableCondition),
		p.step("API server", p.plane, controlplanev1.APIServerAvailableCondition),
	}
	manager := p.step("Controller manager", p.plane, controlplanev1.ControllerManagerAvailableCondition)
	if p.nested.IsDedicated() {
		return append(steps, manager, p.step("Nodes can join", p.nested, infrav1.NodesCanJoinCondition))
	}
	steps = append(steps,
		p.step("vn-agent", p.nested, infrav1.AgentAvailableCondition), manager, p.step("DNS", p.nested, infrav1.DNSAvailableCondition))
	if how := p.nested.Spec.Expose.Type; how != "" && how != infrav1.ExposeClusterIP {
		steps = append(steps, p.step(string(how), p.nested, infrav1.ExposedCondition))
	}
	return steps
}

// summary returns one word for the tenant's state, and the first problem.
func (p parts) summary() (status, message string) {
	switch {
	case annotations.IsPaused(p.cluster, p.cluster):
		return "Paused", ""
	case p.cluster.DeletionTimestamp != nil:
		return "Deleting", conditions.GetMessage(p.cluster, clusterv1.DeletingCondition)
	}
	for _, step := range p.steps() {
		if !step.done() {
			return step.Reason, step.title + ": " + step.Message
		}
	}
	return "Ready", ""
}

func (p parts) endpoint() string {
	if external := p.nested.Status.ExternalEndpoints; len(external) > 0 {
		return external[0].String()
	}
	if endpoint := p.nested.Spec.ControlPlaneEndpoint; endpoint.IsValid() {
		return endpoint.String()
	}
	return ""
}
