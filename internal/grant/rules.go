package grant

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"

	"nestling.example/nestling/internal/report"
)

var (
	usualVerbs    = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
	resourceVerbs = slices.Concat(usualVerbs, []string{
		"*", "approve", "attest", "bind", "escalate", "impersonate", "proxy", "sign", "use", "request-serviceaccounts-token-audience",
	})
	urlVerbs = []string{"*", "get", "head", "options", "post", "put", "patch", "delete"}
	// unlisted are resources that only authorisation knows, and that no discovery lists.
	unlisted = []string{"users", "groups", "uids", "userextras", "signers"}
)

// CheckVerbs finds those that would grant nothing.
func CheckVerbs(path *field.Path, rules []rbacv1.PolicyRule) (problems field.ErrorList) {
	for i, rule := range rules {
		known := resourceVerbs
		if len(rule.NonResourceURLs) > 0 {
			known = urlVerbs
		}
		for _, verb := range rule.Verbs {
			// Verbs with a colon are those of constrained impersonation.
			if !slices.Contains(known, verb) && !strings.Contains(verb, ":") && !mayBeCustom(rule, verb) {
				problems = append(problems, field.NotSupported(path.Index(i).Child("verbs"), verb, known))
			}
		}
	}
	return problems
}

// mayBeCustom reports whether a verb could be an extension's own, and no slip for a usual one.
func mayBeCustom(rule rbacv1.PolicyRule, verb string) bool {
	isExtension := func(group string) bool { return group == rbacv1.APIGroupAll || !scheme.Scheme.IsGroupRegistered(group) }
	isMeant := func(usual string) bool { return levenshtein.ComputeDistance(strings.ToLower(verb), usual) <= 2 }
	return slices.ContainsFunc(rule.APIGroups, isExtension) && !slices.ContainsFunc(usualVerbs, isMeant)
}

// UnknownResourceReason is why CheckResources refuses.
const UnknownResourceReason = "UnknownResource"

// CheckResources returns nil if the cluster has each resource that the rules name.
func CheckResources(ctx context.Context, cluster *discovery.DiscoveryClient, rules []rbacv1.PolicyRule) error {
	if len(rules) == 0 {
		return nil
	}
	_, served, err := cluster.ServerGroupsAndResourcesWithContext(ctx)
	failed, isPartial := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err)
	if err != nil && !isPartial {
		return err
	}
	for i, rule := range rules {
		// What an API that is down would list is not known.
		if isPartial && slices.ContainsFunc(slices.Collect(maps.Keys(failed.Groups)), func(down schema.GroupVersion) bool {
			return slices.Contains(rule.APIGroups, down.Group)
		}) {
			continue
		}
		for _, name := range rule.Resources {
			if known, advice := lookUp(served, rule.APIGroups, name); !known {
				return report.Stalled(UnknownResourceReason, "spec.rules[%d].resources: the cluster has no %q in the groups %q; %s",
					i, name, rule.APIGroups, advice)
			}
		}
	}
	return nil
}

// lookUp takes a name as RBAC does: the plural, with or without a subresource.
func lookUp(served []*metav1.APIResourceList, groups []string, name string) (known bool, advice string) {
	base, subresource, _ := strings.Cut(name, "/")
	if base == rbacv1.ResourceAll || slices.Contains(unlisted, base) {
		return true, ""
	}
	// A kubelet authorises paths as subresources of its node, and the approver of requests does likewise.
	if subresource == "finalizers" || base == "nodes" || base == "certificatesigningrequests" {
		name = base
	}
	advice = "check it with `kubectl api-resources`, or install its CRD"
	for _, list := range served {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // The client has made it.
		for _, resource := range list.APIResources {
			if resource.Name == name && (slices.Contains(groups, version.Group) || slices.Contains(groups, rbacv1.APIGroupAll)) {
				return true, ""
			}
			aliases := append([]string{resource.Name, resource.SingularName}, resource.ShortNames...)
			isMeant := slices.Contains(aliases, strings.ToLower(name)) || resource.Name == strings.TrimSuffix(name, "s")
			if isMeant && !strings.HasPrefix(advice, "write") {
				advice = fmt.Sprintf("write %q in the group %q", resource.Name, version.Group)
			}
		}
	}
	return false, advice
}
