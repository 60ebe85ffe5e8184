package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/manager/teardown"
	"nestling.example/nestling/tenant"
)

// defaultResourceQuota is how many objects of each published kind a tenant may have, unless the policy says.
var defaultResourceQuota = resource.MustParse("100")

// learnOffer adds to the limits what the agent must know of the offer.
func (s *scope) learnOffer(ctx context.Context, last tenant.Limits) (err error) {
	var ledger corev1.ConfigMap
	err = s.Host.Get(ctx, client.ObjectKey{Namespace: s.Cluster.Namespace, Name: s.ledgerName()}, &ledger)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	reported := shares.ReportedVersions(ledger.Data)
	s.limits.KindVersions = shares.KindVersions(last, nil)
	if s.offer, err = s.catalog.For(ctx, s.cluster, s.policy, labels.Merge(s.limits.KindVersions, reported)); err != nil {
		return err
	}
	s.limits.Grants = s.offer.Grants
	if s.limits.Routes = s.offer.Routes; len(s.offer.Routes) > 0 {
		for _, gateway := range s.policy.Gateways {
			s.limits.Gateways = append(s.limits.Gateways, gateway.String())
		}
	}
	for _, secret := range s.offer.PullSecrets {
		s.limits.PullSecrets = append(s.limits.PullSecrets, secret.Name)
	}
	for _, published := range s.offer.Resources {
		s.limits.Resources = append(s.limits.Resources, published.Resource)
		name := published.QuotaName()
		if _, set := s.policy.Quota[name]; !set {
			if asked, lowered := s.limits.Quota[name]; !lowered || asked.Cmp(defaultResourceQuota) > 0 {
				s.limits.Quota[name] = defaultResourceQuota
			}
		}
	}
	s.limits.KindVersions = shares.KindVersions(s.limits, reported)
	return nil
}

// sharedSecrets returns those that a host namespace is to have.
func (s *scope) sharedSecrets(namespace string) (secrets []*corev1.Secret) {
	for _, secret := range slices.Concat(s.offer.PullSecrets, s.offer.Carriers) {
		if cmp.Or(secret.Namespace, namespace) == namespace {
			secret = secret.DeepCopy()
			secret.Namespace, secrets = namespace, append(secrets, secret)
		}
	}
	return secrets
}

// ensureShared gives a host namespace the Secrets of the offer, and the agent its rights on the offered kinds.
func (s *scope) ensureShared(ctx context.Context, namespace string) error {
	wanted := s.sharedSecrets(namespace)
	err := s.pruneSharedSecrets(ctx, namespace, wanted)
	for _, secret := range wanted {
		err = errors.Join(err, s.Apply(ctx, secret))
	}
	return s.offer.Delivery.Note(namespace, errors.Join(err, s.ensureSharedRights(ctx, namespace)))
}

func (s *scope) pruneSharedSecrets(ctx context.Context, namespace string, wanted []*corev1.Secret) error {
	var existing corev1.SecretList
	err := s.Host.List(ctx, &existing, client.InNamespace(namespace), client.HasLabels{tenant.SharedLabel})
	for _, secret := range existing.Items {
		if !slices.ContainsFunc(wanted, func(kept *corev1.Secret) bool { return kept.Name == secret.Name }) {
			err = errors.Join(err, s.Remove(ctx, &secret))
		}
	}
	return err
}

// ensureSharedRights gives no right on a resource while nothing on the host would hold the agent to its fields.
func (s *scope) ensureSharedRights(ctx context.Context, namespace string) error {
	limits, name := s.limits, metav1.ObjectMeta{Namespace: namespace, Name: shares.Name}
	if len(limits.Resources) > 0 && s.isolation.whyMissing(ctx, shares.Name) != nil {
		limits.Resources = nil
	}
	current := &rbacv1.Role{}
	if err := s.Host.Get(ctx, client.ObjectKey{Namespace: namespace, Name: shares.Name}, current); client.IgnoreNotFound(err) != nil {
		return err
	}
	// Without its rights the agent can neither remove its routes, nor make them again.
	if len(limits.Routes) == 0 && len(current.Rules) > 0 && slices.Contains(current.Rules[0].APIGroups, gatewayv1.GroupName) {
		revokeErr := s.Remove(ctx, s.sharedBinding(namespace))
		if err := errors.Join(revokeErr, teardown.Empty(ctx, s.Set, namespace, teardown.Routes()...)); err != nil {
			return err
		}
	}
	role := &rbacv1.Role{ObjectMeta: name, Rules: shares.Rules(limits)}
	if len(role.Rules) == 0 {
		return errors.Join(s.Remove(ctx, s.sharedBinding(namespace)), s.Remove(ctx, role))
	}
	return s.Apply(ctx, role, s.sharedBinding(namespace))
}

// narrowShared is for a paused tenant, which loses what is no longer offered and gains nothing.
func (s *scope) narrowShared(ctx context.Context, namespace string) error {
	err := s.pruneSharedSecrets(ctx, namespace, s.sharedSecrets(namespace))
	if s.Host.Get(ctx, client.ObjectKeyFromObject(s.sharedBinding(namespace)), &rbacv1.RoleBinding{}) != nil {
		return err
	}
	return errors.Join(err, s.ensureSharedRights(ctx, namespace))
}

// dropNewServices leaves those of the offer that the tenant has already.
func (s *scope) dropNewServices(ctx context.Context) {
	maps.DeleteFunc(s.offer.Services, func(carrier string, _ platform.Balancer) bool {
		key := client.ObjectKey{Namespace: s.Cluster.ID().HostNamespace(tenant.CarrierNamespace), Name: carrier}
		return s.Host.Get(ctx, key, &corev1.Secret{}) != nil
	})
}

// whyUndelivered also covers a pass that has not come as far as the host namespaces.
func whyUndelivered(ctx context.Context, set owned.Set, offer shares.Offer) []string {
	if problems := offer.Delivery.Problems(); len(problems) > 0 {
		return problems
	}
	for _, secret := range slices.Concat(offer.Carriers, offer.PullSecrets) {
		key := client.ObjectKey{Namespace: set.Cluster.ID().HostNamespace(tenant.CarrierNamespace), Name: secret.Name}
		if set.Host.Get(ctx, key, &corev1.Secret{}) != nil {
			return []string{"waiting for what is shared to reach the host namespace " + key.Namespace}
		}
	}
	return nil
}

func (s *scope) reportShares(ctx context.Context) {
	var quotas corev1.ResourceQuotaList
	s.pass.Fail(s.Host.List(ctx, &quotas, client.MatchingLabels(s.Labels()), client.UnsafeDisableDeepCopy))
	problems := slices.Concat(s.offer.Problems, whyUndelivered(ctx, s.Set, s.offer), shares.Stranded(s.limits, quotas.Items))
	exports := s.nested.Spec.Workloads.Network.Exports
	if len(s.offer.Resources) > 0 && s.isolation.whyMissing(ctx, shares.Name) != nil {
		problems = append(problems, "waiting for the manager to make the ValidatingAdmissionPolicy "+shares.Name)
	}
	s.nested.Status.ExportedServices = nil
	for _, export := range exports {
		var service corev1.Service
		key := client.ObjectKey{Namespace: s.Cluster.ID().HostNamespace(string(export.Namespace)), Name: export.Name}
		if s.Host.Get(ctx, key, &service) != nil || len(service.Spec.Selector) == 0 || len(service.Spec.Ports) == 0 {
			problems = append(problems, fmt.Sprintf("the cluster has no Service %s with a selector and ports to export", export))
		} else {
			s.nested.Status.ExportedServices = append(s.nested.Status.ExportedServices, key.Name+"."+key.Namespace+".svc")
		}
	}
	switch {
	case len(problems) > 0:
		s.pass.Record(infrav1.SharesAvailableCondition, report.Stalled("Incomplete", "%s", strings.Join(problems, "; ")))
	case s.offer.IsAny || len(exports) > 0:
		s.pass.Record(infrav1.SharesAvailableCondition, nil)
	default:
		conditions.Delete(s.nested, infrav1.SharesAvailableCondition)
	}
}
