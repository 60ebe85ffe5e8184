package expiry

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/teardown"
)

// The record is a ConfigMap with the tenant's mark, since an owner could edit an annotation on the Cluster.
const secondsKey, warningKey = "seconds", "warning"

// recheck bounds the wait, so that a warning is not late.
const recheck = time.Minute

func recordOf(set owned.Set) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: set.Meta(set.Cluster.ObjectName("expiry"))}
}

// Record keeps a demanded lifetime for as long as the Cluster is there. One without seconds removes the record.
func Record(ctx context.Context, set owned.Set, cluster *clusterv1.Cluster, demanded Lifetime) error {
	record := recordOf(set)
	if demanded.Seconds == 0 {
		return set.Remove(ctx, record)
	}
	record.Data = map[string]string{secondsKey: strconv.Itoa(int(demanded.Seconds))}
	return set.HeldBy(cluster).Apply(ctx, record)
}

// Register adds the controller that ends a Cluster without a NestedCluster, if its policy demands an expiry. Its pods and its
// control plane would otherwise run for ever.
func Register(manager ctrl.Manager, host *owned.Host) error {
	enqueueOwner := handler.EnqueueRequestForOwner(manager.GetScheme(), manager.GetRESTMapper(), &clusterv1.Cluster{})
	builder := ctrl.NewControllerManagedBy(manager).Named("expiry").For(&clusterv1.Cluster{}).Owns(&corev1.ConfigMap{}).
		Watches(&infrav1.NestedCluster{}, enqueueOwner, clusters.IgnoreUsage).Watches(&controlplanev1.NestedControlPlane{}, enqueueOwner)
	return policy.Watch(builder, host, &clusterv1.ClusterList{}).Complete(host.InScope(orphans{host}))
}

// facts are those of a Cluster with a record and without a NestedCluster.
type facts struct {
	// lifetime has no seconds if the policy no longer demands it.
	lifetime Lifetime
	warning  *metav1.Condition
	isPaused bool
}

type step string

const (
	leave         step = "leave it"
	wait          step = "wait"
	warn          step = "warn"
	stopPods      step = "stop its pods"
	deleteCluster step = "delete it"
)

// next also returns the end, and the warning that is to be given.
func (f facts) next(now time.Time) (step, time.Time, *metav1.Condition) {
	end, warning := f.lifetime.warn(f.warning, now)
	switch {
	case f.lifetime.Seconds == 0:
		return leave, end, nil
	case f.isPaused && !f.lifetime.IsOver(now):
		return wait, f.lifetime.End(), nil
	case f.isPaused:
		return stopPods, end, nil
	case warning != nil && warning != f.warning:
		return warn, end, warning
	case now.Before(end):
		return wait, end, nil
	}
	return deleteCluster, end, nil
}

type orphans struct{ host *owned.Host }

func (r orphans) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	cluster := &clusterv1.Cluster{}
	if err := r.host.Get(ctx, request.NamespacedName, cluster); err != nil || cluster.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	set := r.host.For(cluster, clusters.Tenant(cluster))
	record := recordOf(set)
	err := set.Host.Get(ctx, client.ObjectKeyFromObject(record), record)
	if err != nil || !set.Cluster.ID().Owns(record) || !metav1.IsControlledBy(record, cluster) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	// The cache may not have a new NestedCluster yet.
	for _, from := range []client.Reader{set.Host.Client, set.Host.Live} {
		if _, err := clusters.Infrastructure(ctx, from, cluster); !report.IsWaiting(err) {
			return ctrl.Result{}, err
		}
	}
	known, err := observe(ctx, set, cluster, record)
	if err != nil {
		return ctrl.Result{}, err
	}
	now := r.host.Clock.Now()
	next, end, warning := known.next(now)
	switch next {
	case leave:
		return ctrl.Result{}, nil
	case stopPods:
		return ctrl.Result{}, removePods(ctx, set)
	case deleteCluster:
		return ctrl.Result{}, deleteExpired(ctx, r.host, cluster, "Deleted the Cluster, as its policy demands")
	case warn:
		content, _ := json.Marshal(warning) // It is of an API type.
		record.Data[warningKey] = string(content)
		if err := set.Host.Update(ctx, record); err != nil {
			return ctrl.Result{}, err
		}
		set.Host.Reporter.Record(ctx, cluster, warningEvent(warning))
	case wait:
	}
	return ctrl.Result{RequeueAfter: min(max(end.Sub(now), time.Second), recheck)}, nil
}

func observe(ctx context.Context, set owned.Set, cluster *clusterv1.Cluster, record *corev1.ConfigMap) (facts, error) {
	plane, err := clusters.ControlPlane(ctx, set.Host.Live, cluster)
	if err != nil && !report.IsWaiting(err) {
		return facts{}, err
	}
	limits, err := policy.For(ctx, set.Host, cluster.Namespace)
	known := facts{isPaused: annotations.IsPaused(cluster, cluster) || annotations.HasPaused(plane)}
	if seconds, invalid := strconv.ParseInt(record.Data[secondsKey], 10, 32); invalid == nil && limits.DeleteAfterSeconds > 0 {
		known.lifetime = Lifetime{Start: cluster.CreationTimestamp.Time, Seconds: int32(seconds)}
	}
	_ = json.Unmarshal([]byte(record.Data[warningKey]), &known.warning) // Without one, a new one is given.
	return known, err
}

func removePods(ctx context.Context, set owned.Set) error {
	var namespaces corev1.NamespaceList
	err := set.Host.List(ctx, &namespaces, client.MatchingLabels(set.Labels()))
	for _, namespace := range namespaces.Items {
		err = errors.Join(err, teardown.Empty(ctx, set, namespace.Name, &corev1.Pod{}))
	}
	return err
}
