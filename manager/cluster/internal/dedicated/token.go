package dedicated

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/jointoken"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

const (
	// referencedTokenLabel is on the Secret in the tenant that stands for spec.nodes.bootstrapTokenSecretRef.
	referencedTokenLabel = tenant.Domain + "/referenced-token"
	// defaultTokenLifetime is kubeadm's.
	defaultTokenLifetime = 24 * time.Hour
)

// EnsureToken keeps in the tenant the token that the spec refers to. An earlier one goes even if its successor is unusable.
func EnsureToken(ctx context.Context, t parts.Tenant, pool *remote.Pool) error {
	wanted, unusable := referencedToken(ctx, t)
	if unusable != nil && !report.IsWaiting(unusable) {
		return unusable
	}
	noAPI := t.WhyNoAPI()
	err := noAPI
	if noAPI == nil {
		err = writeToken(ctx, t, pool, wanted)
	}
	// The spec's mistake says more than an API that is away, and less than a refusal.
	if unusable != nil && (err == nil || noAPI != nil || remote.IsUnreachable(err)) {
		return unusable
	}
	return err
}

func writeToken(ctx context.Context, t parts.Tenant, pool *remote.Pool, wanted *corev1.Secret) error {
	return pool.Use(ctx, t.Cluster, func(ctx context.Context, connection *remote.Connection) error {
		// An error could quote the token, or the Secret's name, which is half of it.
		switch err := keepOnlyToken(ctx, connection.API, wanted); {
		case apierrors.IsAlreadyExists(err):
			return report.Waiting("TokenTaken", "the cluster has another token with the same first six characters; choose other ones")
		case err != nil:
			return report.Waiting("Refused", "the cluster does not take the change of its token (%s)", apierrors.ReasonForError(err))
		}
		return nil
	})
}

func keepOnlyToken(ctx context.Context, inTenant client.Client, wanted *corev1.Secret) error {
	var existing corev1.SecretList
	err := inTenant.List(ctx, &existing, client.InNamespace(metav1.NamespaceSystem), client.HasLabels{referencedTokenLabel})
	if err != nil {
		return err
	}
	withdrawn := withdrawnTokens(existing.Items, wanted)
	for _, secret := range withdrawn {
		if err := inTenant.Delete(ctx, &secret, client.Preconditions{UID: &secret.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if wanted == nil || len(withdrawn) < len(existing.Items) {
		return nil
	}
	wanted.Labels = map[string]string{referencedTokenLabel: "true"}
	return inTenant.Create(ctx, wanted)
}

// withdrawnTokens returns those that Nestling has put into the tenant, and that are not exactly the wanted one.
func withdrawnTokens(existing []corev1.Secret, wanted *corev1.Secret) []corev1.Secret {
	return slices.DeleteFunc(slices.Clone(existing), func(secret corev1.Secret) bool {
		return wanted != nil && secret.Name == wanted.Name && maps.EqualFunc(secret.Data, wanted.Data, bytes.Equal)
	})
}

func referencedToken(ctx context.Context, t parts.Tenant) (*corev1.Secret, error) {
	ref := t.Nested.Spec.Nodes.BootstrapTokenSecretRef
	if ref == nil {
		return nil, nil
	}
	var source corev1.Secret
	switch err := t.Set.Host.Live.Get(ctx, client.ObjectKey{Namespace: t.Nested.Namespace, Name: ref.Name}, &source); {
	case apierrors.IsNotFound(err):
		return nil, unusableToken(err)
	case err != nil:
		return nil, err
	}
	if err := clusters.RequireReleased("Secret", &source, t.Set.Cluster); err != nil {
		return nil, unusableToken(err)
	}
	now := t.Set.Host.Clock.Now()
	start, err := tokenStart(ctx, t.Set.HeldBy(t.Cluster), textOf(source, "token"), now)
	if err != nil {
		return nil, err
	}
	token, err := tokenIn(source, start, now)
	if err != nil {
		return nil, unusableToken(err)
	}
	return token, nil
}

// tokenStart returns when a join token was first given to the cluster, and records a new one. The record is on the host and
// keeps earlier tokens too, so neither a restore nor a revert in Git extends a token's life.
func tokenStart(ctx context.Context, set owned.Set, token string, now time.Time) (time.Time, error) {
	record := &corev1.ConfigMap{ObjectMeta: set.Meta(set.Cluster.Name + "-join-tokens")}
	if _, err := set.Load(ctx, record); err != nil {
		return time.Time{}, err
	}
	if start, known := record.Data[tenant.Hash(token)]; known {
		return time.Parse(time.RFC3339, start)
	}
	if record.Data == nil {
		record.Data = map[string]string{}
	}
	record.Data[tenant.Hash(token)] = now.UTC().Format(time.RFC3339)
	return now, set.Save(ctx, record)
}

func unusableToken(why error) error {
	return report.Stalled("Unusable", "spec.nodes.bootstrapTokenSecretRef: %v", why)
}

// textOf leaves out what editors and shells add to a file.
func textOf(source corev1.Secret, key string) string {
	return strings.TrimSpace(strings.TrimPrefix(string(source.Data[key]), "\ufeff"))
}

// tokenIn returns the tenant's Secret for a token that the cluster has had since start.
func tokenIn(source corev1.Secret, start, now time.Time) (_ *corev1.Secret, err error) {
	expires := start.Add(defaultTokenLifetime)
	if text := textOf(source, "expiration"); text != "" {
		expires, err = time.Parse(time.RFC3339, text)
		if err != nil {
			return nil, errors.New(`its key "expiration" must be a time such as 2030-01-31T12:00:00Z`)
		}
	}
	token, err := jointoken.Secret(textOf(source, "token"), expires)
	if err != nil {
		return nil, fmt.Errorf(`its key "token" is missing or malformed: %w`, err)
	}
	if expires.Before(now) {
		return nil, fmt.Errorf(`the token has expired at %s; replace it, or set the key "expiration" to a later time`,
			expires.UTC().Format(time.RFC3339))
	}
	return token, nil
}
