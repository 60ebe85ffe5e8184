package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/shares"
)

// clusterctlLabel is on all that clusterctl deletes, at an upgrade too. It spares the roles that hold agents' rights.
const clusterctlLabel = "clusterctl.cluster.x-k8s.io"

var admissionKinds = []schema.GroupVersionKind{
	admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy"),
	admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"),
}

// isolation looks after the admission policies that repeat the agents' checks, and after their bindings.
type isolation struct {
	client.Client
	// names are those of the policies, and of the bindings too.
	names []string
}

func registerIsolation(manager ctrl.Manager, host client.Client) (isolation, error) {
	i := isolation{Client: host}
	components, err := config.Components(config.Options{})
	for _, object := range components {
		if object.GroupVersionKind() == admissionKinds[0] {
			i.names = append(i.names, object.GetName())
		}
	}
	watching := i.watch(ctrl.NewControllerManagedBy(manager).Named("isolation"), &handler.EnqueueRequestForObject{})
	return i, errors.Join(err, watching.Complete(i))
}

func (i isolation) watch(controller *builder.Builder, wake handler.EventHandler) *builder.Builder {
	isOurs := predicate.NewPredicateFuncs(func(object client.Object) bool {
		return slices.Contains(i.names, object.GetName()) || object.GetName() == shares.Name
	})
	for _, kind := range admissionKinds {
		controller.WatchesMetadata(metadataOf(kind), wake, builder.WithPredicates(isOurs))
	}
	return controller
}

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

// Reconcile hides a policy and its binding from clusterctl, so that they last as long as the agents' rights.
func (i isolation) Reconcile(ctx context.Context, request ctrl.Request) (_ ctrl.Result, problem error) {
	for _, kind := range admissionKinds {
		object := metadataOf(kind)
		err := i.Get(ctx, request.NamespacedName, object)
		if _, labelled := object.Labels[clusterctlLabel]; labelled {
			before := object.DeepCopy()
			delete(object.Labels, clusterctlLabel)
			err = i.Patch(ctx, object, client.MergeFrom(before))
		}
		problem = errors.Join(problem, client.IgnoreNotFound(err))
	}
	return ctrl.Result{}, problem
}

// whyMissing returns nil if the host has each of these policies and its binding.
func (i isolation) whyMissing(ctx context.Context, names ...string) error {
	for _, kind := range admissionKinds {
		for _, name := range names {
			if err := i.Get(ctx, client.ObjectKey{Name: name}, metadataOf(kind)); err != nil {
				return cmp.Or(client.IgnoreNotFound(err), report.Waiting("AdmissionPolicyMissing",
					"the agent has no rights while the host lacks the %s %q; install Nestling again", kind.Kind, name))
			}
		}
	}
	return nil
}

// requireIsolation takes the agent's rights away while nothing on the host would hold it to its allowlist.
func (s *scope) requireIsolation(ctx context.Context) error {
	incomplete := s.isolation.whyMissing(ctx, s.isolation.names...)
	if !report.IsWaiting(incomplete) {
		return incomplete
	}
	var bindings rbacv1.RoleBindingList
	err := s.Host.List(ctx, &bindings, client.MatchingLabels(s.Labels()))
	for _, binding := range bindings.Items {
		if binding.RoleRef.Name == agentNamespaceRole || binding.RoleRef.Name == shares.Name {
			err = errors.Join(err, s.Remove(ctx, &binding))
		}
	}
	return cmp.Or(err, incomplete)
}
