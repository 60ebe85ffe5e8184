package policy

// This file serves namespaces of format v2. They have no record, and their clusters have had the limits of the highest
// policy, even if it set none, and among equals those of the first by name. That policy is the namespace's incumbent.

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/tenant"
)

// incumbentAnnotation marks the incumbent in a record.
const incumbentAnnotation = tenant.Domain + "/incumbent"

// recordFromV2 makes up the record of a namespace that has none, from the policies that pick it.
func recordFromV2(ctx context.Context, from client.Reader, name string, current []infrav1.NestedPolicy) ([]infrav1.NestedPolicy, error) {
	if len(current) < 2 {
		return nil, nil
	}
	var present infrav1.NestedClusterList
	err := from.List(ctx, &present, client.InNamespace(name))
	return markIncumbent(current, present.Items), err
}

// markIncumbent returns nothing unless a cluster runs under a policy that would otherwise lose it.
func markIncumbent(current []infrav1.NestedPolicy, present []infrav1.NestedCluster) []infrav1.NestedPolicy {
	marked := slices.SortedFunc(slices.Values(current), func(a, b infrav1.NestedPolicy) int {
		return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), cmp.Compare(a.Name, b.Name))
	})
	former := &marked[0]
	isUnder := func(nested infrav1.NestedCluster) bool { return nested.Status.PolicyName == former.Name }
	if !slices.ContainsFunc(present, isUnder) || combine(current, nil).Name == former.Name {
		return nil
	}
	former.Annotations = map[string]string{incumbentAnnotation: "true"}
	return marked
}

// incumbentOf names a namespace's incumbent, or returns nothing. An incumbent without limits hides the policies that have
// some, so it loses its place once the host's admin changes any limit.
func incumbentOf(current, last []infrav1.NestedPolicy) string {
	i := slices.IndexFunc(last, func(was infrav1.NestedPolicy) bool { return metav1.HasAnnotation(was.ObjectMeta, incumbentAnnotation) })
	if i < 0 {
		return ""
	}
	hasChanged := func(source infrav1.NestedPolicy) bool {
		if j := indexOf(last, source.Name); j >= 0 {
			return !equality.Semantic.DeepEqual(last[j].Spec.Limits, source.Spec.Limits)
		}
		return setsLimits(source)
	}
	if j := indexOf(current, last[i].Name); j >= 0 && !setsLimits(current[j]) && slices.ContainsFunc(current, hasChanged) {
		return ""
	}
	return last[i].Name
}
