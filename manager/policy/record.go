package policy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// A record is a ConfigMap with the policies that are in force in a namespace that has Clusters. It is in the manager's
// own namespace, where no owner can reach it.
const (
	// recordLabel has the name of that namespace.
	recordLabel = tenant.Domain + "/policies-of"
	recordKey   = "policies.json"
)

var onlyRecords = builder.WithPredicates(predicate.NewPredicateFuncs(func(object client.Object) bool {
	return object.GetLabels()[recordLabel] != ""
}))

func recordOf(host *owned.Host, namespace string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: host.OwnNamespace, Name: "nestling-policies-" + namespace}}
}

func recorded(record *corev1.ConfigMap) (last []infrav1.NestedPolicy, _ error) {
	if record.UID == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(record.Data[recordKey]), &last); err != nil {
		return nil, fmt.Errorf("read the last policies in the ConfigMap %s; delete it, or let a NestedPolicy pick the namespace: %w",
			client.ObjectKeyFromObject(record), err)
	}
	return last, nil
}

func (p Policy) record() string {
	var bare []infrav1.NestedPolicy
	for _, source := range p.sources {
		named := metav1.ObjectMeta{Name: source.Name, CreationTimestamp: source.CreationTimestamp}
		if source.Name == p.incumbent {
			metav1.SetMetaDataAnnotation(&named, incumbentAnnotation, "true")
		}
		bare = append(bare, infrav1.NestedPolicy{ObjectMeta: named, Spec: source.Spec})
	}
	content, _ := json.Marshal(bare) // They are of an API type.
	return string(content)
}

// All returns the host's policies, and those that a namespace may still keep.
func All(ctx context.Context, host *owned.Host) ([]infrav1.NestedPolicy, error) {
	var (
		all     infrav1.NestedPolicyList
		records corev1.ConfigMapList
	)
	err := errors.Join(host.List(ctx, &all), host.List(ctx, &records, client.InNamespace(host.OwnNamespace), client.HasLabels{recordLabel}))
	for _, record := range records.Items {
		last, _ := recorded(&record) // A broken record is reported by the clusters of its namespace.
		all.Items = append(all.Items, last...)
	}
	return all.Items, err
}

// recorder keeps one namespace's record.
type recorder struct{ host *owned.Host }

func registerRecorder(manager ctrl.Manager, host *owned.Host) error {
	request := func(namespace string) reconcile.Request {
		return reconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: namespace}}
	}
	enqueue := func(namespaceOf func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
			return []reconcile.Request{request(namespaceOf(object))}
		})
	}
	enqueueAll := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
		var all clusterv1.ClusterList
		_ = host.List(ctx, &all, client.UnsafeDisableDeepCopy) // A cache that has synced does not fail.
		for _, cluster := range all.Items {
			requests = append(requests, request(cluster.Namespace))
		}
		return requests
	})
	comesOrGoes := predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}
	return ctrl.NewControllerManagedBy(manager).Named("policyrecord").
		Watches(&infrav1.NestedPolicy{}, enqueueAll, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Namespace{}, enqueue(client.Object.GetName), ownersNamespaces).
		Watches(&clusterv1.Cluster{}, enqueue(client.Object.GetNamespace), builder.WithPredicates(comesOrGoes)).
		Watches(&corev1.ConfigMap{}, enqueue(func(record client.Object) string { return record.GetLabels()[recordLabel] }), onlyRecords).
		Complete(host.InScope(recorder{host}))
}

func (r recorder) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	// A conflict only says that the cache is behind, and its next event brings another pass.
	if err := r.save(ctx, request.Namespace); !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	return ctrl.Result{}, nil
}

// save never creates a record from the content of a deleted one, so the host's admin can release a namespace for good.
func (r recorder) save(ctx context.Context, namespace string) error {
	var present clusterv1.ClusterList
	record := recordOf(r.host, namespace)
	current, err := read(ctx, r.host, r.host.Live, namespace, record)
	if err := errors.Join(err, r.host.List(ctx, &present, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)); err != nil {
		return err
	}
	content, isNeeded := current.record(), len(present.Items) > 0 && current.Name != ""
	switch {
	case !isNeeded && record.UID != "":
		return r.host.Delete(ctx, record, client.Preconditions{UID: &record.UID})
	case !isNeeded || record.Data[recordKey] == content:
		return nil
	}
	record.Labels = labels.Merge(owned.Managed, labels.Set{recordLabel: namespace})
	record.Data = map[string]string{recordKey: content}
	if record.UID == "" {
		return r.host.Create(ctx, record)
	}
	return r.host.Update(ctx, record)
}
