// Package isolation checks that the host can isolate tenants. It needs the admission policies that repeat the agents' checks
// (admission.go), which a controller here keeps from clusterctl, and a plugin that enforces NetworkPolicies (network.go).
package isolation

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/rights"
	"nestling.example/nestling/manager/shares"
)

// clusterctlLabel is on all that clusterctl deletes, at an upgrade too. It spares the roles that hold agents' rights.
const clusterctlLabel = "clusterctl.cluster.x-k8s.io"

var (
	policyKind = admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy")
	bothKinds  = []schema.GroupVersionKind{policyKind, admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding")}
)

// Policies are the admission policies that Nestling is installed with. Each has a binding of the same name.
type Policies struct {
	host  client.Client
	names []string
}

// Register adds the controller to a manager.
func Register(manager ctrl.Manager, host client.Client) (Policies, error) {
	components, err := config.Components(config.Options{})
	if err != nil {
		return Policies{}, err
	}
	p := Policies{host: host}
	for _, object := range components {
		if object.GroupVersionKind() == policyKind {
			p.names = append(p.names, object.GetName())
		}
	}
	controller := ctrl.NewControllerManagedBy(manager).Named("isolation")
	p.Watch(controller, &handler.EnqueueRequestForObject{})
	return p, controller.Complete(p)
}

// Watch has a controller follow the policies and their bindings, and that of the published kinds.
func (p Policies) Watch(controller *builder.Builder, enqueue handler.EventHandler) {
	isOurs := predicate.NewPredicateFuncs(func(object client.Object) bool {
		return slices.Contains(p.names, object.GetName()) || object.GetName() == shares.Name
	})
	for _, kind := range bothKinds {
		controller.WatchesMetadata(metadataOf(kind), enqueue, builder.WithPredicates(isOurs))
	}
}

// Reconcile hides a policy and its binding from clusterctl, so that they last as long as the agents' rights.
func (p Policies) Reconcile(ctx context.Context, request ctrl.Request) (_ ctrl.Result, problem error) {
	for _, kind := range bothKinds {
		object := metadataOf(kind)
		err := p.host.Get(ctx, request.NamespacedName, object)
		if err == nil {
			err = patch.Edit(ctx, p.host, object, func() { delete(object.Labels, clusterctlLabel) })
		}
		problem = errors.Join(problem, client.IgnoreNotFound(err))
	}
	return ctrl.Result{}, problem
}

// Require returns nil if the host has every policy. Otherwise it takes the agent's rights away, since nothing on the host would
// hold the agent to its allowlist.
func (p Policies) Require(ctx context.Context, set owned.Set) error {
	missing := p.whyMissing(ctx, p.names...)
	if !report.IsWaiting(missing) {
		return missing
	}
	var bindings rbacv1.RoleBindingList
	err := set.Host.List(ctx, &bindings, client.MatchingLabels(set.Labels()))
	for _, binding := range bindings.Items {
		if rights.IsForWorkloads(&binding) {
			err = errors.Join(err, set.Remove(ctx, &binding))
		}
	}
	if err != nil {
		return err
	}
	return missing
}

// GuardsKinds reports whether the host has the policy that holds agents to the fields of the published kinds.
func (p Policies) GuardsKinds(ctx context.Context) bool { return p.whyMissing(ctx, shares.Name) == nil }

// whyMissing returns nil if the host has each of these policies and its binding.
func (p Policies) whyMissing(ctx context.Context, names ...string) error {
	for _, kind := range bothKinds {
		for _, name := range names {
			switch err := p.host.Get(ctx, client.ObjectKey{Name: name}, metadataOf(kind)); {
			case apierrors.IsNotFound(err):
				return report.Waiting("AdmissionPolicyMissing",
					"the agent has no rights while the host lacks the %s %q; install Nestling again", kind.Kind, name)
			case err != nil:
				return err
			}
		}
	}
	return nil
}

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}
