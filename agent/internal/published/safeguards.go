package published

import (
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// The labels and annotations of a published object never reach the host. These match the names by which operators are told to keep
// an object's data, or to leave it alone.
var (
	keepsData     = regexp.MustCompile(`(delet|retain|retention|reclaim|orphan|protect|preserve|destroy)[^/]*$`)
	labelKeeps    = regexp.MustCompile(`delet[^/]*$`)
	stopsOperator = regexp.MustCompile(`(paus|suspend|hibernat|fenced|reconciliation|skip-?reconcile)[^/]*$`)
	// deployTools act on their own annotations, in the tenant.
	deployTools = tenant.Allowed{"kapp.k14s.io/*", "pulumi.com/*", "werf.io/*"}
)

// checkMetadata refuses an object of a published kind that would be less safe without one of its labels or annotations.
func checkMetadata(source metav1.Object) error {
	if err := checkDeletion(source); err != nil {
		return err
	}
	return firstSafeguard("annotations", source.GetAnnotations(), func(key, value string) bool {
		return translate.Restricts(key, value, stopsOperator.MatchString)
	})
}

// checkDeletion refuses to delete the copy of an object that asks its operator to keep the data, since the operator has not seen that.
func checkDeletion(source metav1.Object) error {
	err := firstSafeguard("annotations", source.GetAnnotations(), func(key, _ string) bool { return keepsData.MatchString(key) })
	if err != nil {
		return err
	}
	return firstSafeguard("labels", source.GetLabels(), func(key, _ string) bool { return labelKeeps.MatchString(key) })
}

func firstSafeguard(field string, entries map[string]string, isSafeguard func(key, value string) bool) error {
	const advice = "it may protect the object, and would not reach the host; remove it"
	return translate.RefuseFirst(entries, "metadata."+field+"[%s]", advice, func(key, value string) bool {
		value = strings.ToLower(value)
		isForOperator := !translate.IsOurs(key) && !translate.Bookkeeping.Has(key) && !deployTools.Has(key)
		return isForOperator && value != "false" && value != "delete" && isSafeguard(strings.ToLower(key), value)
	})
}
