package shares

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	ctrlbuilder "sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/ondemand"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// Register adds the controller, and returns the catalog, whose watches last as long as the context.
func Register(ctx context.Context, manager ctrl.Manager, host *owned.Host) (*Catalog, error) {
	c := &Catalog{host, ondemand.New(ctx, manager, Trim)}
	// There is one admission policy and one set of watches, so each reconcile is for all shares.
	enqueue := clusters.EnqueueOne
	isOurs := ctrlbuilder.WithPredicates(predicate.NewPredicateFuncs(func(object client.Object) bool { return object.GetName() == Name }))
	changed := ctrlbuilder.WithPredicates(predicate.GenerationChangedPredicate{})
	return c, errors.Join(
		admit.Register(manager, &infrav1.NestedShare{}, c.check),
		ctrl.NewControllerManagedBy(manager).Named("nestedshare").
			Watches(&infrav1.NestedShare{}, enqueue, changed).Watches(&infrav1.NestedPolicy{}, enqueue, changed).
			WatchesMetadata(&admissionv1.ValidatingAdmissionPolicy{}, enqueue, isOurs).
			WatchesMetadata(&admissionv1.ValidatingAdmissionPolicyBinding{}, enqueue, isOurs).
			Watches(&rbacv1.RoleBinding{}, enqueue, isOurs).WatchesRawSource(c.Sources.Source(enqueue)).
			Complete(reconcile.Func(c.reconcile)))
}

func (c *Catalog) reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	var (
		shares    infrav1.NestedShareList
		resources []Resource
	)
	policies, err := policy.All(ctx, c.host)
	if err := errors.Join(err, c.host.List(ctx, &shares)); err != nil {
		return ctrl.Result{}, err
	}
	c.Sources.Keep(sourcesOf(shares.Items, policies))
	for _, share := range shares.Items {
		o := &offering{Catalog: c}
		if err := o.add(ctx, &share); err != nil {
			return ctrl.Result{}, err
		}
		versions, findErr := c.everyVersion(ctx, &share)
		if findErr != nil {
			return ctrl.Result{}, findErr
		}
		resources, err = append(resources, versions...), errors.Join(err, c.report(ctx, &share, o))
	}
	slices.SortFunc(resources, func(a, b Resource) int { return cmp.Compare(a.ID(), b.ID()) })
	resources = slices.CompactFunc(resources, func(a, b Resource) bool { return a.ID() == b.ID() })
	return ctrl.Result{}, errors.Join(err, c.ensureGuard(ctx, resources))
}

func (c *Catalog) report(ctx context.Context, share *infrav1.NestedShare, o *offering) error {
	before := share.DeepCopy()
	ready := metav1.Condition{Type: clusterv1.ReadyCondition, Status: metav1.ConditionTrue, Reason: clusterv1.ReadyCondition}
	if len(o.Problems) > 0 {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Incomplete", strings.TrimPrefix(o.Problems[0], o.from+": ")
	}
	conditions.Set(share, ready)
	share.Status.ObservedGeneration = share.Generation
	return patch.Status(ctx, c.host, before, share, patch.Locked)
}

// ensureGuard applies the admission policy that holds agents to the published fields. It removes that only once no agent has rights
// on a shared kind.
func (c *Catalog) ensureGuard(ctx context.Context, resources []Resource) error {
	policy, binding := &metav1.PartialObjectMetadata{}, &metav1.PartialObjectMetadata{}
	policy.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy"))
	binding.SetGroupVersionKind(admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"))
	binding.Name = Name
	var bindings rbacv1.RoleBindingList
	if err := c.host.List(ctx, &bindings, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	isInUse := slices.ContainsFunc(bindings.Items, func(granted rbacv1.RoleBinding) bool { return granted.Name == Name })
	err := c.host.Get(ctx, client.ObjectKey{Name: Name}, policy)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	exists := err == nil
	switch {
	case len(resources) > 0 || exists && isInUse:
		if err := c.host.Apply(ctx, Guard(resources), client.ForceOwnership); err != nil {
			return err
		}
		return c.host.Apply(ctx, guardBinding(), client.ForceOwnership)
	case exists:
		return errors.Join(client.IgnoreNotFound(c.host.Delete(ctx, binding)), client.IgnoreNotFound(c.host.Delete(ctx, policy)))
	}
	return nil
}

func sourcesOf(shares []infrav1.NestedShare, policies []infrav1.NestedPolicy) sets.Set[ondemand.Key] {
	keys := sets.New[ondemand.Key]()
	add := func(source client.Object) { keys.Insert(ondemand.KeyOf(source)) }
	for _, share := range shares {
		for _, shared := range share.Spec.Services {
			add(&corev1.Service{ObjectMeta: sourceMeta(shared.NamespacedReference)})
		}
		for _, shared := range share.Spec.Secrets {
			add(&corev1.Secret{ObjectMeta: sourceMeta(shared.NamespacedReference)})
		}
		for _, shared := range share.Spec.ConfigMaps {
			add(&corev1.ConfigMap{ObjectMeta: sourceMeta(shared.NamespacedReference)})
		}
		for _, shared := range share.Spec.Resources {
			add(&apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: string(shared.Name)}})
		}
	}
	for _, limits := range policies {
		for _, ref := range limits.Spec.Limits.Gateways {
			add(&gatewayv1.Gateway{ObjectMeta: sourceMeta(ref)})
			for _, plural := range append([]string{"gateways", tenant.ReferenceGrants}, routeKinds...) {
				add(gatewayCRD(plural))
			}
		}
	}
	return keys
}
