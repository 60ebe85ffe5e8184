package pods

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/translate"
)

// syncFormatV1 serves format v1, which gave the copy of a Secret or ConfigMap its source's own name. A pod's volumes cannot
// change, so such a copy is kept up to date while a host pod of that time refers to it, and is removed afterwards.
func (c *copies[T]) syncFormatV1(
	ctx context.Context, settings translate.Tenant, hostNS *hostcache.Namespace, name string, users []*corev1.Pod,
) error {
	if translate.IsReserved(name) {
		return nil // Such a name was hashed then too.
	}
	refersToPlainName := func(source *corev1.Pod) bool {
		host := c.host.pods.CopyOf(source)
		return host != nil && slices.Contains(referredNames(host, translate.Kind(c.kind.Name)), name)
	}
	if slices.ContainsFunc(users, refersToPlainName) {
		return c.ensure(ctx, settings, hostNS, name, name)
	}
	return c.remove(ctx, hostNS, name, name)
}
