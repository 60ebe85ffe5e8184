// Package policy finds the NestedPolicy that applies in a namespace, and holds specs against it.
package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// Policy is a NestedPolicy with the built-in limits filled in. Without a name, it is just those.
type Policy struct {
	Name string
	infrav1.Limits
	Enforce infrav1.Enforcement
}

var (
	builtinQuota = corev1.ResourceList{
		corev1.ResourcePods:                   resource.MustParse("500"),
		corev1.ResourceServices:               resource.MustParse("200"),
		corev1.ResourceServicesLoadBalancers:  resource.MustParse("10"),
		corev1.ResourceServicesNodePorts:      resource.MustParse("50"),
		corev1.ResourcePersistentVolumeClaims: resource.MustParse("100"),
		corev1.ResourceRequestsStorage:        resource.MustParse("1Ti"),
		tenant.ResourceSnapshots:              resource.MustParse("100"),
	}
	builtinFlags = []infrav1.NamePattern{
		"v", "vmodule", "logging-format", "feature-gates", "runtime-config", "enable-admission-plugins", "disable-admission-plugins",
		"anonymous-auth", "api-audiences", "service-account-issuer", "service-account-jwks-uri", "service-account-max-token-expiration",
		"event-ttl", "request-timeout", "min-request-timeout", "max-requests-inflight", "max-mutating-requests-inflight", "goaway-chance",
		"tls-min-version", "tls-cipher-suites", "default-not-ready-toleration-seconds", "default-unreachable-toleration-seconds",
		"concurrent-*", "horizontal-pod-autoscaler-*", "kube-api-qps", "kube-api-burst",
		"terminated-pod-gc-threshold", "cluster-signing-duration",
	}
	reading = []string{"get", "list", "watch"}
	// Bootstrap configs are left out, because they hold join tokens.
	builtinRules = []rbacv1.PolicyRule{
		{Verbs: reading, APIGroups: []string{""}, Resources: []string{"configmaps", "events"}},
		{Verbs: reading, APIGroups: []string{"events.k8s.io"}, Resources: []string{"events"}},
		{Verbs: reading, Resources: []string{"*"}, APIGroups: []string{
			"cluster.x-k8s.io", "infrastructure.cluster.x-k8s.io", "controlplane.cluster.x-k8s.io", "addons.cluster.x-k8s.io",
		}},
	}
)

// For returns the policy of a namespace.
func For(ctx context.Context, host *owned.Host, name string) (Policy, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if _, err := host.Find(ctx, namespace); err != nil {
		return Policy{}, err
	}
	var all infrav1.NestedPolicyList
	err := host.List(ctx, &all)
	return choose(all.Items, namespace.Labels), err
}

// Fresh is For past the cache, for admission: a spec may come right after the policy or label that allows it.
func Fresh(ctx context.Context, host *owned.Host, name string) (Policy, error) {
	var (
		namespace corev1.Namespace
		all       infrav1.NestedPolicyList
	)
	err := errors.Join(client.IgnoreNotFound(host.Live.Get(ctx, client.ObjectKey{Name: name}, &namespace)), host.Live.List(ctx, &all))
	return choose(all.Items, namespace.Labels), err
}

func choose(all []infrav1.NestedPolicy, namespace labels.Set) Policy {
	all = slices.DeleteFunc(slices.Clone(all), func(candidate infrav1.NestedPolicy) bool {
		selector, err := metav1.LabelSelectorAsSelector(&candidate.Spec.NamespaceSelector)
		return err != nil || !selector.Matches(namespace)
	})
	if len(all) == 0 {
		return Of(&infrav1.NestedPolicy{})
	}
	return Of(new(slices.MinFunc(all, func(a, b infrav1.NestedPolicy) int {
		return cmp.Or(cmp.Compare(b.Spec.Priority, a.Spec.Priority), cmp.Compare(a.Name, b.Name))
	})))
}

// Of fills in what a NestedPolicy leaves out.
func Of(source *infrav1.NestedPolicy) Policy {
	p := Policy{source.Name, source.Spec.Limits, source.Spec.Enforce}
	p.PodSecurity = cmp.Or(p.PodSecurity, infrav1.PodSecurityBaseline)
	p.Namespaces = cmp.Or(p.Namespaces, 200)
	p.DrainBlockSeconds = cmp.Or(p.DrainBlockSeconds, new(int32(3600)))
	p.Quota = maps.Clone(builtinQuota)
	maps.Copy(p.Quota, source.Spec.Limits.Quota)
	unlessSet(&p.KubernetesVersions, "*")
	unlessSet(&p.NodeTypes, infrav1.HostNodes)
	unlessSet(&p.StorageClasses, "*")
	unlessSet(&p.SnapshotClasses, "*")
	unlessSet(&p.ServiceTypes, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer)
	unlessSet(&p.ExposeTypes, infrav1.ExposeNodePort, infrav1.ExposeLoadBalancer, infrav1.ExposeGateway)
	unlessSet(&p.ExposePorts, tenant.APIPort)
	unlessSet(&p.ExtraArgs, builtinFlags...)
	unlessSet(&p.ProviderRules, builtinRules...)
	return p
}

func unlessSet[T any](list *[]T, builtin ...T) {
	if *list == nil {
		*list = builtin
	}
}

// String names the policy in a message.
func (p Policy) String() string {
	if p.Name == "" {
		return "the built-in NestedPolicy"
	}
	return fmt.Sprintf("NestedPolicy %q", p.Name)
}

// Allowing turns one of a policy's lists into a matcher.
func Allowing[T ~string](list []T) tenant.Allowed {
	allowed := make(tenant.Allowed, len(list))
	for i, entry := range list {
		allowed[i] = string(entry)
	}
	return allowed
}
