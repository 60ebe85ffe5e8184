package shares

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/tenant"
)

// Delivery collects why parts of an offer have not reached a tenant's host namespaces, which are set up side by side.
type Delivery struct {
	mutex    sync.Mutex
	failures map[string]error
}

// Note remembers a namespace's failure, and returns it.
func (d *Delivery) Note(namespace string, err error) error {
	// A conflict only says that the cache was behind.
	if err != nil && !apierrors.IsConflict(err) {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		if d.failures == nil {
			d.failures = map[string]error{}
		}
		d.failures[namespace] = err
	}
	return err
}

// Problems names the first namespace that has failed, since the cause is most often the same in all.
func (d *Delivery) Problems() []string {
	if len(d.failures) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Keys(d.failures)))
	return []string{fmt.Sprintf("cannot put what is shared into the host namespace %s: %v", first, d.failures[first])}
}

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
