// Package delivery brings what the host offers a tenant into its host namespaces: the carriers and pull Secrets, and the agent's
// rights on the offered kinds. Package shares works out the offer, and the agent's package mirror takes it from the carriers.
package delivery

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	isBound, findErr := find(ctx, t, rights.SharedBinding(t, namespace))
	if !isBound {
		return errors.Join(err, findErr)
	}
	return errors.Join(err, ensureRights(ctx, t, config, namespace))
}

// DeliveredServices returns those Services of an offer that the tenant has already, each with only the ports that it has been given.
func DeliveredServices(ctx context.Context, t parts.Tenant, offer shares.Offer) (map[string]platform.Balancer, error) {
	delivered, err := deliveredSecrets(ctx, t)
	return servicesAmong(delivered, offer), err
}

// servicesAmong compares addresses, since a carrier keeps its name when its share is pointed at another host Service.
func servicesAmong(delivered map[string]corev1.Secret, offer shares.Offer) map[string]platform.Balancer {
	services := map[string]platform.Balancer{}
	for _, carrier := range offer.Carriers {
		service, isService := offer.Services[carrier.Name]
		if !isService {
			continue
		}
		given := carriedService(delivered[carrier.Name])
		service.Ports = slices.DeleteFunc(slices.Clone(service.Ports), func(port corev1.ServicePort) bool {
			isSame := func(other corev1.ServicePort) bool { return other.Port == port.Port && other.Protocol == port.Protocol }
			return !slices.ContainsFunc(given.Ports, isSame)
		})
		if given.ExternalName == carriedService(*carrier).ExternalName && len(service.Ports) > 0 {
			services[carrier.Name] = service
		}
	}
	return services
}

// carriedService returns an empty spec unless the carrier holds a Service.
func carriedService(carrier corev1.Secret) corev1.ServiceSpec {
	var service corev1.Service
	if err := json.Unmarshal(carrier.Data["Service"], &service); err != nil {
		return corev1.ServiceSpec{}
	}
	return service.Spec
}

// deliveredSecrets returns the carriers that the tenant has, and the pull Secrets beside them, by name.
func deliveredSecrets(ctx context.Context, t parts.Tenant) (map[string]corev1.Secret, error) {
	var list corev1.SecretList
	err := t.Set.Host.List(ctx, &list, client.InNamespace(carrierNamespace(t)), client.HasLabels{tenant.SharedLabel})
	byName := map[string]corev1.Secret{}
	for _, secret := range list.Items {
		byName[secret.Name] = secret
	}
	return byName, err
}

func carrierNamespace(t parts.Tenant) string { return t.ID().HostNamespace(tenant.CarrierNamespace) }

// find reads an object from the cache, and reports whether it is there.
func find(ctx context.Context, t parts.Tenant, object client.Object) (bool, error) {
	err := t.Set.Host.Get(ctx, client.ObjectKeyFromObject(object), object)
	return err == nil, client.IgnoreNotFound(err)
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
	if _, err := find(ctx, t, current); err != nil {
		return err
	}
	// The manager removes the routes that are no longer allowed. The agent loses its rights first, or it would make them again.
	if len(config.Limits.Routes) == 0 && slices.ContainsFunc(current.Rules, isForRoutes) {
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

func isForRoutes(rule rbacv1.PolicyRule) bool {
	return slices.Contains(rule.APIGroups, gatewayv1.GroupName)
}

// rulesFor gives no right on a published kind while nothing on the host would hold the agent to its fields.
func rulesFor(config effective.Config) []rbacv1.PolicyRule {
	if !config.KindsAreGuarded {
		config.Limits.Resources = nil
	}
	return shares.Rules(config.Limits)
}
