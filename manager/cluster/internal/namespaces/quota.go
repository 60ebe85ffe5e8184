package namespaces

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

// namespaceQuota caps one host namespace at the tenant's whole quota, in case its agent does not.
func namespaceQuota(namespace string, hard corev1.ResourceList) *corev1.ResourceQuota {
	name := metav1.ObjectMeta{Namespace: namespace, Name: parts.QuotaName}
	return &corev1.ResourceQuota{ObjectMeta: name, Spec: corev1.ResourceQuotaSpec{Hard: hard.DeepCopy()}}
}

// ensureQuota reports whether the host has counted the namespace, before which it refuses every pod there.
func ensureQuota(ctx context.Context, t parts.Tenant, namespace string, hard corev1.ResourceList) (isCounted bool, _ error) {
	current, err := t.Quota(ctx, namespace)
	if client.IgnoreNotFound(err) != nil {
		return false, err
	}
	wanted := namespaceQuota(namespace, hard)
	// Only the count shows that a namespace holds objects of a kind that is no longer offered.
	for name, count := range clusters.PublishedObjects(current) {
		if _, isLimited := hard[name]; !isLimited {
			wanted.Spec.Hard[name] = count
		}
	}
	err = t.Set.Apply(ctx, wanted)
	return len(wanted.Status.Used) > 0, err
}

// usage adds up what the host has counted in all of a tenant's namespaces.
func usage(ctx context.Context, t parts.Tenant, hard corev1.ResourceList) (*infrav1.QuotaStatus, error) {
	quotas, err := t.Quotas(ctx)
	if err != nil {
		return nil, err
	}
	used := corev1.ResourceList{}
	for _, counted := range quotas {
		used = quota.Add(used, counted.Status.Used)
	}
	return &infrav1.QuotaStatus{Hard: hard, Used: quota.Mask(used, quota.ResourceNames(hard))}, nil
}

// Measure returns a Result with only the Count and the Usage, and changes nothing.
func Measure(ctx context.Context, t parts.Tenant, hard corev1.ResourceList) (Result, error) {
	existing, namespacesErr := t.Namespaces(ctx, t.Set.Host)
	used, usageErr := usage(ctx, t, hard)
	if err := errors.Join(namespacesErr, usageErr); err != nil {
		return Result{}, err
	}
	return Result{Count: new(int32(len(existing))), Usage: used}, nil
}

// AgentQuota takes from a tenant's quota what its left-over and kept namespaces use, since the agent does not watch those.
func AgentQuota(ctx context.Context, t parts.Tenant, hard corev1.ResourceList) (corev1.ResourceList, error) {
	used, err := unwatchedUse(ctx, t, hard)
	return quota.SubtractWithNonNegativeResult(hard, used), err
}

// WholeQuota undoes AgentQuota for a quota that comes from the agent's saved config. It returns no more than the current quota.
func WholeQuota(ctx context.Context, t parts.Tenant, ofAgent, current corev1.ResourceList) (corev1.ResourceList, error) {
	used, err := unwatchedUse(ctx, t, ofAgent)
	whole := quota.Add(ofAgent, used)
	for name, amount := range whole {
		if most, isLimited := current[name]; isLimited && most.Cmp(amount) <= 0 {
			whole[name] = most
		}
	}
	return whole, err
}

// unwatchedUse adds up what the left-over and kept namespaces use of a quota.
func unwatchedUse(ctx context.Context, t parts.Tenant, hard corev1.ResourceList) (used corev1.ResourceList, _ error) {
	namespaces, namespacesErr := t.Namespaces(ctx, t.Set.Host)
	quotas, quotasErr := t.Quotas(ctx)
	ledger, ledgerErr := t.Ledger(ctx)
	for _, counted := range quotas {
		if namespace := namespaces[counted.Namespace]; namespace != nil && isUnwatched(namespace, ledger) {
			used = quota.Add(used, counted.Status.Used)
		}
	}
	return quota.Mask(used, quota.ResourceNames(hard)), errors.Join(namespacesErr, quotasErr, ledgerErr)
}

func isUnwatched(namespace *corev1.Namespace, ledger tenant.Ledger) bool {
	// An empty ledger has been lost, and the agent is about to fill it again.
	return len(ledger) > 0 && isLeftOver(namespace, ledger) ||
		ledger.Has(tenant.Kept, tenant.SourceName(namespace), tenant.SourceUID(namespace))
}
