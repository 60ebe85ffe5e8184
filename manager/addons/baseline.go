package addons

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// baselinePatience is how long one cluster may keep a baseline from the others.
const baselinePatience = time.Minute

// selects reports whether an addon is meant for a cluster, and for a baseline by which policy.
func (r *reconciler) selects(ctx context.Context, addon *addonsv1.NestedAddon, cluster *clusterv1.Cluster) (bool, string, error) {
	if addon.Spec.Baseline == nil {
		return addon.Namespace == cluster.Namespace && addon.Selects(cluster), "", nil
	}
	policyName, err := r.enforcer(ctx, addon, cluster)
	return policyName != "", policyName, err
}

// enforcer names the policy that gives a cluster a baseline, if one does. Neither a policy that has gone missing nor an
// edit of the Cluster takes a baseline away.
func (r *reconciler) enforcer(ctx context.Context, addon *addonsv1.NestedAddon, cluster *clusterv1.Cluster) (string, error) {
	last, known := addon.StateIn(clusters.NameInAddon(addon, cluster))
	limits, err := policy.For(ctx, r.host, cluster.Namespace)
	switch {
	case err != nil:
		return "", err
	case slices.Contains(limits.Enforce.Addons, addon.Reference()) && (known || clusters.IsNested(cluster)):
		return limits.Enforcer(addon.Reference()), nil
	case last.PolicyName == "":
		return "", nil
	}
	if err = r.host.Get(ctx, client.ObjectKey{Name: last.PolicyName}, &infrav1.NestedPolicy{}); apierrors.IsNotFound(err) {
		return last.PolicyName, nil
	}
	return "", err
}

// baselineSign is in a baseline's ID, and can be in no addon's name. So no owner can pass an addon off as a baseline.
const baselineSign = "_"

// id is the name under which the addon holds objects in a cluster.
func (s *scope) id() string {
	if s.addon.Spec.Baseline == nil {
		return s.addon.Name
	}
	return baselineID(s.addon.Namespace, s.addon.Name)
}

func baselineID(namespace, name string) string {
	return strings.TrimRight(fmt.Sprintf("%.48s", name), ".-") + baselineSign + tenant.Hash(namespace+"/"+name)
}

// overrules reports whether this is a baseline, and the other addon is none of the cluster's. Anyone in a cluster can write
// an inventory.
func (t *target) overrules(ctx context.Context, other string) bool {
	if t.addon.Spec.Baseline == nil {
		return false
	}
	limits, err := policy.For(ctx, t.host, t.cluster.Namespace)
	return err == nil && !slices.ContainsFunc(limits.Enforce.Addons, func(enforced meta.NamespacedReference) bool {
		return baselineID(string(enforced.Namespace), enforced.Name) == other
	})
}

func isBaseline(id string) bool { return strings.Contains(id, baselineSign) }

func (s *scope) inventoryName() string {
	if isBaseline(s.id()) {
		return "nestling-baseline-" + strings.Replace(s.id(), baselineSign, "-", 1)
	}
	return "nestling-addon-" + s.id()
}

// whyAsleep keeps a cluster that is stopped on purpose from passing for one that a baseline has broken.
func (t *target) whyAsleep(ctx context.Context) error {
	if t.addon.Spec.Baseline == nil {
		return nil
	}
	plane, _ := clusters.ControlPlane(ctx, t.host, t.cluster)
	if mode := plane.Status.Mode; mode != "" && mode != controlplanev1.ModeRunning {
		return report.Waiting(controlplanev1.AsleepReason, "the cluster is stopped, and catches up when it runs again")
	}
	return nil
}

// removeStrayJobs is for the clusters that have gone while Helm was at work. A Job's Secret has their kubeconfig.
func (s *scope) removeStrayJobs(ctx context.Context, targets []*target) (err error) {
	for _, kind := range []client.ObjectList{&batchv1.JobList{}, &corev1.SecretList{}} {
		err = errors.Join(err, s.host.List(ctx, kind, client.InNamespace(s.addon.Namespace)))
		err = errors.Join(err, apimeta.EachListItem(kind, func(item runtime.Object) error {
			object := item.(client.Object)
			isFor := func(t *target) bool { return t.jobMeta().Name == object.GetName() }
			if !metav1.IsControlledBy(object, s.addon) || slices.ContainsFunc(targets, isFor) {
				return nil
			}
			return client.IgnoreNotFound(s.host.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground)))
		}))
	}
	return err
}
