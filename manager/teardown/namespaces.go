package teardown

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	gatewayv1beta1 "sigs.k8s.io/gateway-api/apis/v1beta1"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// Vacate removes, once the agent has stopped, a tenant's objects outside its control plane's namespace.
// With keepVolumes, a namespace that has a bound claim or a snapshot is retained, with nothing else in it.
// Otherwise only what the tenant has asked to keep stays: a volume with Retain, and the namespace of such a snapshot or published object.
func Vacate(ctx context.Context, set owned.Set, keepVolumes bool) error {
	if err := removeMarked(ctx, set, &rbacv1.ClusterRoleBindingList{}); err != nil {
		return err
	}
	if err := removeElsewhere(ctx, set); err != nil {
		return err
	}
	if err := workload.AwaitStopped(ctx, set, tenant.Agent); err != nil {
		return err
	}
	namespaces, err := HostNamespaces(ctx, set)
	if err != nil {
		return err
	}
	if err := retainNamespaces(ctx, set, namespaces, keepVolumes); err != nil {
		return err
	}
	namespaces = slices.DeleteFunc(namespaces, func(namespace client.Object) bool { return owned.IsRetained(namespace) })
	if len(namespaces) == 0 {
		return nil
	}
	if err := prepareVolumes(ctx, set, namespaces); err != nil {
		return err
	}
	isGoing := func(namespace client.Object) bool { return namespace.GetDeletionTimestamp() != nil }
	if err := set.Uncached().Remove(ctx, slices.DeleteFunc(slices.Clone(namespaces), isGoing)...); err != nil {
		return err
	}
	return AwaitedNamespaces(len(namespaces), namespaces[0].GetName())
}

// AwaitedNamespaces says that a deletion waits for this many host namespaces, and names the first.
func AwaitedNamespaces(count int, first string) error {
	return report.Waiting("Deleting", "waiting for %d host namespaces to go, among them %q", count, first)
}

// HostNamespaces lists a tenant's host namespaces, without the cache.
func HostNamespaces(ctx context.Context, set owned.Set) ([]client.Object, error) {
	return marked(ctx, set, &corev1.NamespaceList{})
}

// removeElsewhere removes the tenant's Secrets and ConfigMaps from other namespaces. It uses the cache, since the host would
// have to search all its Secrets.
func removeElsewhere(ctx context.Context, set owned.Set) (err error) {
	marks := client.MatchingLabels(labels.Merge(set.Labels(), labels.Set{owned.ElsewhereLabel: "true"}))
	for _, kind := range []client.ObjectList{&corev1.SecretList{}, &corev1.ConfigMapList{}} {
		err = errors.Join(err, set.Host.List(ctx, kind, marks), meta.EachListItem(kind, func(item runtime.Object) error {
			return set.Uncached().Remove(ctx, item.(client.Object))
		}))
	}
	return err
}

func retainNamespaces(ctx context.Context, set owned.Set, namespaces []client.Object, keepVolumes bool) (err error) {
	var stored []client.ObjectKey
	if keepVolumes {
		stored, err = clusters.AllStoredData(ctx, set, namespaces)
	} else {
		stored, err = keptByTenant(ctx, set, namespaces)
	}
	for _, namespace := range namespaces {
		holds := slices.ContainsFunc(stored, func(holder client.ObjectKey) bool { return holder.Namespace == namespace.GetName() })
		if err == nil && holds && !owned.IsRetained(namespace) {
			err = retainNamespace(ctx, set, namespace, keepVolumes)
		}
	}
	return err
}

func retainNamespace(ctx context.Context, set owned.Set, namespace client.Object, byOwner bool) error {
	if err := LeaveOnlyClaims(ctx, set, namespace.GetName()); err != nil {
		return err
	}
	if !byOwner {
		if err := stopAllPods(ctx, set, namespace.GetName()); err != nil {
			return err
		}
	}
	return set.Uncached().Edit(ctx, owned.Retain, namespace)
}

// LeaveOnlyClaims removes what the agent has made in a host namespace, apart from stored data, and then the agent's rights there.
func LeaveOnlyClaims(ctx context.Context, set owned.Set, namespace string) error {
	err := Empty(ctx, set, namespace, append(Routes(),
		&corev1.Pod{}, &corev1.Service{}, &corev1.Secret{}, &corev1.ConfigMap{},
		&networkingv1.Ingress{}, &policyv1.PodDisruptionBudget{})...)
	if err != nil {
		return err
	}
	return removeMarked(ctx, set, &rbacv1.RoleBindingList{}, client.InNamespace(namespace))
}

// Routes returns the kinds of the Gateway API that an agent makes. A host need not have them.
func Routes() []client.Object {
	return []client.Object{&gatewayv1.HTTPRoute{}, &gatewayv1.GRPCRoute{}, &gatewayv1.TLSRoute{}, &gatewayv1beta1.ReferenceGrant{}}
}

// Empty deletes what the agent has made of these kinds in a host namespace. It spares what a shared resource needs.
func Empty(ctx context.Context, set owned.Set, namespace string, kinds ...client.Object) (err error) {
	for _, kind := range kinds {
		if failure := empty(ctx, set, namespace, kind); !meta.IsNoMatchError(failure) {
			err = errors.Join(err, client.IgnoreNotFound(failure))
		}
	}
	return err
}

// LivePods selects the pods that have not ended.
var LivePods = fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")

// StopPods is Empty for those pods. One that has ended stays, with its log.
func StopPods(ctx context.Context, set owned.Set, namespace string) error {
	return client.IgnoreNotFound(empty(ctx, set, namespace, &corev1.Pod{}, LivePods))
}

func empty(ctx context.Context, set owned.Set, namespace string, kind client.Object, only ...fields.Selector) error {
	var all metav1.PartialObjectMetadataList
	name, err := set.Host.GroupVersionKindFor(kind)
	if err != nil {
		return err
	}
	all.SetGroupVersionKind(name.GroupVersion().WithKind(name.Kind + "List"))
	marked := client.MatchingLabels{tenant.Label: string(set.Cluster.ID())}
	if err := set.Host.Live.List(ctx, &all, client.InNamespace(namespace), marked); err != nil {
		return err
	}
	for _, item := range all.Items {
		if tenant.IsOperators(&item) || strings.HasPrefix(item.Name, tenant.ResourceSecretPrefix) {
			only = append(only, fields.OneTermNotEqualSelector(metav1.ObjectNameField, item.Name))
		}
	}
	others := client.MatchingFieldsSelector{Selector: fields.AndSelectors(only...)}
	return set.Host.DeleteAllOf(ctx, kind, client.InNamespace(namespace), marked, others)
}
