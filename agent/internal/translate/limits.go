package translate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/tenant"
)

// passedAnnotation lists the tenant's annotations on a host object, to tell them from the host's.
const passedAnnotation = tenant.Domain + "/passed"

// Require refuses a value that the tenant's limits do not allow in a field.
func (t Tenant) Require(field, value string, allowed tenant.Allowed) error {
	if allowed.Has(value) {
		return nil
	}
	return &Refusal{field, fmt.Sprintf("%q is not among what %s allows (%s)", value, t.Limits.Source, allowed)}
}

// PassAnnotations gives a host object those of its source's annotations that are allowed. One that it has
// already stays under a tightened policy: a load balancer must not turn public for the loss of one.
func PassAnnotations(host *metav1.ObjectMeta, source map[string]string, allowed tenant.Allowed) {
	before := strings.Fields(host.Annotations[passedAnnotation])
	var passed []string
	for key, value := range source {
		if allowed.Has(key) && !IsOurs(key) && key != corev1.LastAppliedConfigAnnotation {
			metav1.SetMetaDataAnnotation(host, key, value)
		} else if !slices.Contains(before, key) {
			continue
		}
		passed = append(passed, key)
	}
	for _, key := range append(before, passedAnnotation) {
		if !slices.Contains(passed, key) {
			delete(host.Annotations, key)
		}
	}
	slices.Sort(passed)
	if len(passed) > 0 {
		host.Annotations[passedAnnotation] = strings.Join(passed, " ")
	}
}

// Bookkeeping are the annotations that tools leave on whatever they apply.
var Bookkeeping = tenant.Allowed{
	corev1.LastAppliedConfigAnnotation, "meta.helm.sh/*", "helm.sh/*", "argocd.argoproj.io/*", "kustomize.toolkit.fluxcd.io/*",
	"config.kubernetes.io/*", "config.k8s.io/*",
}

// DroppedAnnotations returns the keys that a source has and its copy lacks, but for those that no controller would read.
func DroppedAnnotations(source, host map[string]string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(source)), func(key string) bool {
		_, passed := host[key]
		return passed || IsOurs(key) || Bookkeeping.Has(key)
	})
}
