package cluster

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/tenant"
)

const backstopName = "nestling"

// usageLag spaces the status writes of a tenant whose pods come and go.
const usageLag = 3 * time.Second

// ensureBackstop caps one host namespace at the tenant's whole quota, in case its agent does not. It
// reports whether the host has counted the namespace, before which it refuses every pod there.
func (s *scope) ensureBackstop(ctx context.Context, namespace string) (counted bool, err error) {
	backstop := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: backstopName},
		Spec:       corev1.ResourceQuotaSpec{Hard: s.limits.Quota.DeepCopy()},
	}
	var current corev1.ResourceQuota
	if err := s.Host.Get(ctx, client.ObjectKeyFromObject(backstop), &current); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	// The count is all that says that a namespace holds objects of a kind that is no longer offered.
	for name, count := range clusters.PublishedObjects(current) {
		if _, limited := backstop.Spec.Hard[name]; !limited {
			backstop.Spec.Hard[name] = count
		}
	}
	err = s.Apply(ctx, backstop)
	return len(backstop.Status.Used) > 0, err
}

func (s *scope) reportUsage(ctx context.Context) error {
	var backstops corev1.ResourceQuotaList
	if err := s.Host.List(ctx, &backstops, client.MatchingLabels(s.Labels())); err != nil {
		return err
	}
	used := corev1.ResourceList{}
	for _, backstop := range backstops.Items {
		used = quota.Add(used, backstop.Status.Used)
	}
	s.nested.Status.Quota = infrav1.QuotaStatus{Hard: s.limits.Quota, Used: quota.Mask(used, quota.ResourceNames(s.limits.Quota))}
	return nil
}

// quotaDelay is how long a change to a backstop may wait. The first count is what a new namespace waits for.
func quotaDelay(before, after client.Object) time.Duration {
	old, current := before.(*corev1.ResourceQuota), after.(*corev1.ResourceQuota)
	if len(old.Status.Used) == 0 || !quota.Equals(old.Spec.Hard, current.Spec.Hard) {
		return 0
	}
	return usageLag
}

// agentLimits takes from the quota what left-over and kept namespaces use, which the agent does not watch.
func (s *scope) agentLimits(ctx context.Context) (tenant.Limits, error) {
	var (
		ledger    corev1.ConfigMap
		backstops corev1.ResourceQuotaList
	)
	namespaces, err := s.hostNamespaces(ctx, s.Host.Client)
	err = errors.Join(err, s.Host.List(ctx, &backstops, client.MatchingLabels(s.Labels())),
		client.IgnoreNotFound(s.Host.Get(ctx, client.ObjectKey{Namespace: s.Cluster.Namespace, Name: s.ledgerName()}, &ledger)))
	limits := s.limits
	for _, backstop := range backstops.Items {
		if namespace := namespaces[backstop.Namespace]; namespace != nil && isUnwatched(namespace, ledger.Data) {
			used := quota.Mask(backstop.Status.Used, quota.ResourceNames(limits.Quota))
			limits.Quota = quota.SubtractWithNonNegativeResult(limits.Quota, used)
		}
	}
	return limits, err
}

func isUnwatched(namespace *corev1.Namespace, ledger tenant.Ledger) bool {
	// An empty ledger has been lost, and the agent is about to fill it again.
	return len(ledger) > 0 && isLeftOver(namespace, ledger) ||
		ledger.Has(tenant.Kept, tenant.SourceName(namespace), tenant.SourceUID(namespace))
}
