package controlplane

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// narrowWhilePaused stops publishing the issuers that the policy no longer allows, or an owner could keep one by pausing.
func (c *controlPlane) narrowWhilePaused(ctx context.Context, _ *report.Pass) error {
	record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.options.Namespace, Name: c.Cluster.ID().IssuerConfigMap()}}
	if err := c.Host.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil || c.cluster == nil {
		return client.IgnoreNotFound(err)
	}
	published := strings.Fields(record.Data[tenant.IssuerURLsKey])
	allowed := slices.DeleteFunc(slices.Clone(published), func(url string) bool {
		return !slices.ContainsFunc(c.policy.IssuerURLs, func(base meta.HTTPSURL) bool {
			return strings.HasPrefix(url, strings.TrimSuffix(string(base), "/")+"/")
		})
	})
	switch len(allowed) {
	case len(published):
		return nil
	case 0:
		return c.Uncached().Remove(ctx, record)
	}
	record.Data[tenant.IssuerURLsKey] = strings.Join(allowed, "\n")
	return c.Host.Update(ctx, record)
}
