package shares

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/tenant"
)

// Stranded says which of a tenant's host namespaces hold objects of a kind that it no longer has. Its agent cannot see those.
func Stranded(limits tenant.Limits, quotas []corev1.ResourceQuota) (problems []string) {
	for _, quota := range quotas {
		for name, count := range clusters.PublishedObjects(quota) {
			kind := strings.TrimPrefix(string(name), tenant.CountPrefix)
			isOffered := slices.ContainsFunc(limits.Resources, func(offered tenant.Resource) bool { return offered.Name() == kind })
			if limits.KindVersions[kind] != "" && !isOffered {
				problems = append(problems, fmt.Sprintf("the host namespace %s keeps %s of %s, which is no longer offered; "+
					"the host's admin can offer the kind again, or delete them", quota.Namespace, &count, kind))
			}
		}
	}
	slices.Sort(problems)
	return problems
}
