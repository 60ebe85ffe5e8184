package hostpod

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/admission"
)

func TestTheHostsPolicyAllowsTheSameAnnotations(t *testing.T) {
	written := append(slices.Clone(allowedAnnotations), safeToEvictAnnotation)
	allowed := admission.Find(t, admission.Pods, `'Pod' \? '\^\((.*?)\|' \+ variables\.addedByHosts`)[0]
	left := slices.Clone(written)
	for _, alternative := range regexp.MustCompile(`(\(.*?\)|[^|])+`).FindAllString(allowed, -1) {
		allows := regexp.MustCompile("^" + alternative + "$").MatchString
		if !slices.ContainsFunc(written, allows) {
			t.Errorf("the host allows %s, which the agent never writes", alternative)
		}
		left = slices.DeleteFunc(left, allows)
	}
	if len(left) > 0 {
		t.Errorf("the host refuses %q", left)
	}
}

func TestTheHostsPolicyAllowsTheSameGracePeriod(t *testing.T) {
	admission.Repeats(t, admission.Pods, `terminationGracePeriodSeconds (?:<=|may be at most) (\d+)`, fmt.Sprint(MaxGraceSeconds))
}

func TestTheHostsPolicyAllowsTheSameTolerationsWithoutALimit(t *testing.T) {
	var asked []corev1.Toleration
	for _, key := range []string{
		corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeUnschedulable, corev1.TaintNodeMemoryPressure,
		corev1.TaintNodeDiskPressure, corev1.TaintNodePIDPressure, corev1.TaintNodeNetworkUnavailable, corev1.TaintNodeOutOfService,
	} {
		asked = append(asked, corev1.Toleration{Key: key, Effect: corev1.TaintEffectNoExecute})
	}
	var kept []string
	for _, toleration := range allowedTolerations(tenant.Limits{}, asked) {
		kept = append(kept, toleration.Key)
	}
	admission.Repeats(t, admission.Pods, `'NoExecute' && t\.\?key\.orValue\(''\) in \[(.*?)\]`, kept...)
}
