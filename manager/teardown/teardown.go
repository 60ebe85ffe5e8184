// Package teardown decides what a Cluster's deletion removes. Deleting one of its parts destroys nothing.
package teardown

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// Finish removes all that a deleted Cluster has left, or with retain all but its data. It returns nil once that
// is gone, so that a cluster made again under this name finds nothing. The control plane must be gone.
func Finish(ctx context.Context, set owned.Set, retain bool) error {
	// The cache may lack what was made or retained a moment ago, and there will be no later chance.
	set = set.Uncached()
	home := client.InNamespace(set.Cluster.Namespace)
	claims, err := marked(ctx, set, &corev1.PersistentVolumeClaimList{}, home)
	if err == nil && retain && len(claims) > 0 {
		err = retainEtcd(ctx, set, claims)
	}
	if err != nil {
		return err
	}
	err = sweep(ctx, set,
		&appsv1.DeploymentList{}, &appsv1.StatefulSetList{}, &batchv1.CronJobList{}, &batchv1.JobList{},
		&corev1.PersistentVolumeClaimList{})
	if err != nil {
		return err
	}
	if err := Vacate(ctx, set, retain); err != nil {
		return err
	}
	if err := workload.AwaitStopped(ctx, set, tenant.APIServer, tenant.Etcd); err != nil {
		return err
	}
	if i := slices.IndexFunc(claims, func(claim client.Object) bool { return !owned.IsRetained(claim) }); i >= 0 {
		return report.Waiting("Deleting", "waiting for the PersistentVolumeClaim %q to go", claims[i].GetName())
	}
	return sweep(ctx, set, &corev1.SecretList{}, &corev1.ConfigMapList{}, &corev1.ServiceList{}, &corev1.ServiceAccountList{},
		&rbacv1.RoleBindingList{}, &rbacv1.RoleList{}, &networkingv1.NetworkPolicyList{}, &policyv1.PodDisruptionBudgetList{})
}

// retainEtcd keeps etcd's volumes, and the Secrets without which they are of no use.
func retainEtcd(ctx context.Context, set owned.Set, claims []client.Object) error {
	secrets, err := marked(ctx, set, &corev1.SecretList{}, client.InNamespace(set.Cluster.Namespace), client.HasLabels{owned.LastingLabel})
	if err != nil {
		return err
	}
	return set.Edit(ctx, owned.Retain, slices.Concat(claims, secrets)...)
}

// sweep removes the cluster's objects of these kinds from its namespace, unless they are retained or another resource's.
func sweep(ctx context.Context, set owned.Set, kinds ...client.ObjectList) error {
	for _, kind := range kinds {
		if err := removeMarked(ctx, set, kind, client.InNamespace(set.Cluster.Namespace)); err != nil {
			return err
		}
	}
	return nil
}

func removeMarked(ctx context.Context, set owned.Set, kind client.ObjectList, options ...client.ListOption) error {
	objects, err := marked(ctx, set, kind, options...)
	if err != nil {
		return err
	}
	return set.Uncached().Remove(ctx, objects...)
}

func marked(ctx context.Context, set owned.Set, kind client.ObjectList, options ...client.ListOption) (objects []client.Object, _ error) {
	if err := set.Host.Live.List(ctx, kind, append(options, client.MatchingLabels(set.Labels()))...); err != nil {
		return nil, err
	}
	err := meta.EachListItem(kind, func(item runtime.Object) error {
		objects = append(objects, item.(client.Object))
		return nil
	})
	return objects, err
}
