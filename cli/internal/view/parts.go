// Package view turns a tenant's resources into what the command line shows of it. It reads nothing itself.
package view

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

// Parts are the resources of one tenant. One that could not be read is empty, and Missing says why.
type Parts struct {
	Cluster *clusterv1.Cluster
	Nested  *infrav1.NestedCluster
	Plane   *controlplanev1.NestedControlPlane
	Missing error
}

// Step is one aspect of a tenant, and how it is doing.
type Step struct {
	Title string
	metav1.Condition
}

// Done reports whether its condition is true.
func (s Step) Done() bool { return s.Status == metav1.ConditionTrue }

func (p Parts) step(title string, object conditions.Getter, conditionType string) Step {
	if condition := conditions.Get(object, conditionType); condition != nil {
		return Step{title, *condition}
	}
	message := "no controller has looked at it yet; " +
		"check that Cluster API's and Nestling's managers run, and that the Cluster is not paused"
	if p.Missing != nil {
		message = p.Missing.Error()
	}
	return Step{title, metav1.Condition{Reason: "Pending", Message: message}}
}

// Steps returns what a tenant needs to be of use, in the order in which it comes.
func (p Parts) Steps() []Step {
	steps := []Step{
		p.step("Endpoint", p.Nested, infrav1.EndpointReadyCondition),
		p.step("Certificates", p.Plane, controlplanev1.CertificatesAvailableCondition),
		p.step("etcd", p.Plane, controlplanev1.EtcdAvailableCondition),
		p.step("API server", p.Plane, controlplanev1.APIServerAvailableCondition),
	}
	manager := p.step("Controller manager", p.Plane, controlplanev1.ControllerManagerAvailableCondition)
	if p.Nested.IsDedicated() {
		return append(steps, manager, p.Joining())
	}
	steps = append(steps,
		p.step("vn-agent", p.Nested, infrav1.AgentAvailableCondition), manager, p.step("DNS", p.Nested, infrav1.DNSAvailableCondition))
	if how := p.Nested.Spec.Expose.Type; how != "" && how != infrav1.ExposeClusterIP {
		steps = append(steps, p.step(string(how), p.Nested, infrav1.ExposedCondition))
	}
	return steps
}

// Summary returns one word for the tenant's state, and the first problem.
func (p Parts) Summary() (status, message string) {
	switch {
	case annotations.IsPaused(p.Cluster, p.Cluster):
		return "Paused", ""
	case p.Cluster.DeletionTimestamp != nil:
		return "Deleting", conditions.GetMessage(p.Cluster, clusterv1.DeletingCondition)
	}
	for _, step := range p.Steps() {
		if !step.Done() {
			return step.Reason, step.Title + ": " + step.Message
		}
	}
	return "Ready", ""
}

func (p Parts) endpoint() string {
	if external := p.Nested.Status.ExternalEndpoints; len(external) > 0 {
		return external[0].String()
	}
	if endpoint := p.Nested.Spec.ControlPlaneEndpoint; endpoint.IsValid() {
		return endpoint.String()
	}
	return ""
}

// Joining says whether machines can join a tenant with dedicated nodes.
func (p Parts) Joining() Step {
	return p.step("Nodes can join", p.Nested, infrav1.NodesCanJoinCondition)
}
