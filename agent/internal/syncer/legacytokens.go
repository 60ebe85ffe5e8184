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

// controllerManagerStart is how long the controller manager with a new key has to get its lease.
const controllerManagerStart = 45 * time.Second

// startLegacyTokens empties each token Secret that is older than the signing key. The tenant's controller manager fills it again.
func startLegacyTokens(shared *kinds.Shared, secrets *kinds.Kind[*corev1.Secret]) {
	changed := shared.Queues.New("legacy-tokens", 1, func(ctx context.Context, name queue.Key) error {
		tokensFrom := shared.Settings().TokensFrom
		secret, err := secrets.Read(ctx, name.Namespace, name.Name)
		if !isOutdated(secret, tokensFrom) || secret.Type != corev1.SecretTypeServiceAccountToken || ptr.Deref(secret.Immutable, false) {
			return err
		}
		if err := awaitControllerManager(ctx, shared, tokensFrom); err != nil {
			return err
		}
		emptied := secret.DeepCopy()
		delete(emptied.Data, corev1.ServiceAccountTokenKey)
		tenant.NoteTokensFrom(&emptied.ObjectMeta, tokensFrom)
		return objects.Patch(ctx, secrets.TenantAPI(name.Namespace), secret, emptied)
	})
	review := func(secret *corev1.Secret) {
		if isOutdated(secret, shared.Settings().TokensFrom) {
			// Add would drop it before syncing begins, and its namespace may never get a host namespace.
			changed.AddRateLimited(cache.MetaObjectToName(secret))
		}
	}
	secrets.InTenant.OnChange(review)
	shared.OnSettings(func() {
		for _, secret := range secrets.InTenant.All() {
			review(secret)
		}
	})
}

func isOutdated(secret *corev1.Secret, tokensFrom int64) bool {
	return secret != nil && secret.Annotations[corev1.ServiceAccountNameKey] != "" &&
		secret.CreationTimestamp.Unix() <= tokensFrom && tenant.TokensFrom(secret) < tokensFrom
}

// awaitControllerManager returns nil once the one with the new key has its lease, or has had time to get it. The API
// server refuses a Secret's old token at once, so the new one must follow without delay.
func awaitControllerManager(ctx context.Context, shared *kinds.Shared, tokensFrom int64) error {
	leases := shared.TenantClient.CoordinationV1().Leases(metav1.NamespaceSystem)
	lease, err := leases.Get(ctx, tenant.ControllerManagerLease, metav1.GetOptions{})
	hasLease := err == nil && lease.Spec.RenewTime != nil && lease.Spec.RenewTime.Unix() > tokensFrom
	if hasLease || shared.Clock.Since(time.Unix(tokensFrom, 0)) > controllerManagerStart {
		return nil
	}
	return syncerror.New("WaitingForControllerManager", "waiting for the controller manager")
}
