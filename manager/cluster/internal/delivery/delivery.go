// Package delivery brings what the host offers a tenant into its host namespaces: the carriers and pull Secrets, and the agent's
// rights on the offered kinds. Package shares works out the offer, and the agent's package mirror takes it from the carriers.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/cluster/internal/rights"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// Ensure gives a host namespace what is on offer, and takes away what no longer is.
func Ensure(ctx context.Context, t parts.Tenant, config effective.Config, namespace string) error {
	wanted := secretsFor(config.Offer, namespace)
	err := pruneSecrets(ctx, t, namespace, wanted)
	for _, secret := range wanted {
		err = errors.Join(err, t.Set.Apply(ctx, secret))
	}
	return errors.Join(err, ensureRights(ctx, t, config, namespace))
}

// Narrow only takes away what is no longer on offer. A carrier or pull Secret that stays keeps its content, even if its source changes.
func Narrow(ctx context.Context, t parts.Tenant, config effective.Config, namespace string) error {
	err := pruneSecrets(ctx, t, namespace, secretsFor(config.Offer, namespace))
	if !exists(ctx, t, rights.SharedBinding(t, namespace)) {
		return err
	}
	return errors.Join(err, ensureRights(ctx, t, config, namespace))
}

// DeliveredServices returns those Services of an offer that the tenant has already.
func DeliveredServices(ctx context.Context, t parts.Tenant, offer shares.Offer) map[string]platform.Balancer {
	services := maps.Clone(offer.Services)
	maps.DeleteFunc(services, func(carrier string, _ platform.Balancer) bool { return !isDelivered(ctx, t, carrier) })
	return services
}

func isDelivered(ctx context.Context, t parts.Tenant, secret string) bool {
	return exists(ctx, t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: carrierNamespace(t), Name: secret}})
}

func carrierNamespace(t parts.Tenant) string { return t.ID().HostNamespace(tenant.CarrierNamespace) }

func exists(ctx context.Context, t parts.Tenant, object client.Object) bool {
	return t.Set.Host.Get(ctx, client.ObjectKeyFromObject(object), object) == nil
}

// secretsFor returns those that a host namespace is to have. A pull Secret has no namespace yet, and goes into each.
func secretsFor(offer shares.Offer, namespace string) (secrets []*corev1.Secret) {
	for _, secret := range slices.Concat(offer.PullSecrets, offer.Carriers) {
		if cmp.Or(secret.Namespace, namespace) == namespace {
			secret = secret.DeepCopy()
			secret.Namespace = namespace
			secrets = append(secrets, secret)
		}
	}
	return secrets
}

func pruneSecrets(ctx context.Context, t parts.Tenant, namespace string, wanted []*corev1.Secret) error {
	var existing corev1.SecretList
	err := t.Set.Host.List(ctx, &existing, client.InNamespace(namespace), client.HasLabels{tenant.SharedLabel})
	for _, secret := range existing.Items {
		if !slices.ContainsFunc(wanted, func(kept *corev1.Secret) bool { return kept.Name == secret.Name }) {
			err = errors.Join(err, t.Set.Remove(ctx, &secret))
		}
	}
	return err
}

func ensureRights(ctx context.Context, t parts.Tenant, config effective.Config, namespace string) error {
	name := metav1.ObjectMeta{Namespace: namespace, Name: shares.Name}
	current := &rbacv1.Role{ObjectMeta: name}
	if err := t.Set.Host.Get(ctx, client.ObjectKeyFromObject(current), current); client.IgnoreNotFound(err) != nil {
		return err
	}
	// The manager removes the routes that are no longer allowed. The agent loses its rights first, or it would make them again.
	if len(config.Limits.Routes) == 0 && len(current.Rules) > 0 && slices.Contains(current.Rules[0].APIGroups, gatewayv1.GroupName) {
		revokeErr := t.Set.Remove(ctx, rights.SharedBinding(t, namespace))
		if err := errors.Join(revokeErr, teardown.Empty(ctx, t.Set, namespace, teardown.Routes()...)); err != nil {
			return err
		}
	}
	role := &rbacv1.Role{ObjectMeta: name, Rules: rulesFor(config)}
	if len(role.Rules) == 0 {
		return errors.Join(t.Set.Remove(ctx, rights.SharedBinding(t, namespace)), t.Set.Remove(ctx, role))
	}
	return t.Set.Apply(ctx, role, rights.SharedBinding(t, namespace))
}

// rulesFor gives no right on a published kind while nothing on the host would hold the agent to its fields.
func rulesFor(config effective.Config) []rbacv1.PolicyRule {
	if !config.KindsAreGuarded {
		config.Limits.Resources = nil
	}
	return shares.Rules(config.Limits)
}
