package syncer

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/tenant"
)

// startLegacyTokens empties each token Secret that is older than the signing key. The tenant's controller manager fills it again.
func startLegacyTokens(s *kinds.Shared, secrets *kinds.Kind[*corev1.Secret]) {
	isOutdated := func(secret *corev1.Secret) bool {
		return secret != nil && secret.Annotations[corev1.ServiceAccountNameKey] != "" &&
			secret.CreationTimestamp.Unix() <= s.TokensFrom && tenant.TokensFrom(secret) < s.TokensFrom
	}
	changed := s.Queues.New("legacy-tokens", 1, func(ctx context.Context, name queue.Key) error {
		secret, err := secrets.Read(ctx, name.Namespace, name.Name)
		if !isOutdated(secret) || secret.Type != corev1.SecretTypeServiceAccountToken || ptr.Deref(secret.Immutable, false) {
			return err
		}
		if err := awaitControllerManager(ctx, s); err != nil {
			return err
		}
		emptied := secret.DeepCopy()
		delete(emptied.Data, corev1.ServiceAccountTokenKey)
		tenant.NoteTokensFrom(&emptied.ObjectMeta, s.TokensFrom)
		return objects.Patch(ctx, s.TenantClient.CoreV1().Secrets(name.Namespace), secret, emptied)
	})
	secrets.InTenant.OnChange(func(secret *corev1.Secret) {
		if isOutdated(secret) {
			// Add would drop it before syncing begins, and its namespace may never get a host namespace.
			changed.AddRateLimited(cache.MetaObjectToName(secret))
		}
	})
}

// awaitControllerManager returns nil once the one with the new key has its lease, or has had time to get it. The API
// server refuses a Secret's old token at once, so the new one must follow without delay.
func awaitControllerManager(ctx context.Context, s *kinds.Shared) error {
	leases := s.TenantClient.CoordinationV1().Leases(metav1.NamespaceSystem)
	lease, err := leases.Get(ctx, tenant.ControllerManagerLease, metav1.GetOptions{})
	hasLease := err == nil && lease.Spec.RenewTime != nil && lease.Spec.RenewTime.Unix() > s.TokensFrom
	if hasLease || time.Since(time.Unix(s.TokensFrom, 0)) > 45*time.Second {
		return nil
	}
	return syncerror.New("WaitingForControllerManager", "waiting for the controller manager")
}
