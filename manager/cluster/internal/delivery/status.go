package delivery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/shares"
)

// Problems says what the tenant lacks of its offer. failures are those of Ensure, by host namespace.
func Problems(ctx context.Context, t parts.Tenant, config effective.Config, failures map[string]error) ([]string, error) {
	quotas, quotasErr := t.Quotas(ctx)
	delivered, deliveredErr := deliveredSecrets(ctx, t)
	if err := errors.Join(quotasErr, deliveredErr); err != nil {
		return nil, err
	}
	undelivered := whyUndelivered(carrierNamespace(t), config.Offer, delivered, failures)
	if config.IsNarrowed {
		undelivered = whyWithheld(config, delivered)
	}
	problems := slices.Concat(config.Offer.Problems, undelivered, shares.Stranded(config.Limits, quotas))
	if len(config.Offer.Resources) > 0 && !config.KindsAreGuarded {
		problems = append(problems, "waiting for the manager to make the ValidatingAdmissionPolicy "+shares.Name)
	}
	return problems, nil
}

// whyUndelivered names only the first namespace that has failed, since the cause is most often the same in all.
func whyUndelivered(carriersIn string, offer shares.Offer, delivered map[string]corev1.Secret, failures map[string]error) []string {
	for _, namespace := range slices.Sorted(maps.Keys(failures)) {
		// A conflict only says that the cache was behind.
		if err := failures[namespace]; !apierrors.IsConflict(err) {
			return []string{fmt.Sprintf("cannot put what is shared into the host namespace %s: %v", namespace, err)}
		}
	}
	// The pass may not have come as far as the host namespaces.
	for _, secret := range slices.Concat(offer.Carriers, offer.PullSecrets) {
		if _, isDelivered := delivered[secret.Name]; !isDelivered {
			return []string{"waiting for what is shared to reach the host namespace " + carriersIn}
		}
	}
	return nil
}

// whyWithheld is whyUndelivered for a paused tenant, for which nothing is on its way.
func whyWithheld(config effective.Config, delivered map[string]corev1.Secret) []string {
	isNew := func(offered *corev1.Secret) bool {
		return !maps.EqualFunc(delivered[offered.Name].Data, offered.Data, bytes.Equal)
	}
	if config.Withholds || slices.ContainsFunc(slices.Concat(config.Offer.Carriers, config.Offer.PullSecrets), isNew) {
		return []string{"the cluster is paused, and gets new or changed shares and exports when it is resumed"}
	}
	return nil
}

// Exports returns the host's DNS names of the Services that the tenant exports, and says which it cannot export.
func Exports(ctx context.Context, t parts.Tenant, config effective.Config) (names, problems []string) {
	for _, export := range t.Nested.Spec.Workloads.Network.Exports {
		if config.IsNarrowed && len(config.ExportedTo(export)) == 0 {
			continue
		}
		var service corev1.Service
		key := client.ObjectKey{Namespace: t.ID().HostNamespace(string(export.Namespace)), Name: export.Name}
		if err := t.Set.Host.Get(ctx, key, &service); err != nil || len(service.Spec.Selector) == 0 || len(service.Spec.Ports) == 0 {
			problems = append(problems, fmt.Sprintf("the cluster has no Service %s with a selector and ports to export", export))
		} else {
			names = append(names, key.Name+"."+key.Namespace+".svc")
		}
	}
	return names, problems
}
