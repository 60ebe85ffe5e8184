// Package policy works out what the NestedPolicies allow and enforce in a namespace, and checks specs against that.
package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// Policy is a NestedPolicy with the built-in limits filled in. Without a name, it is just those.
type Policy struct {
	Name string
	infrav1.Limits
	// Enforce is what all of the sources enforce.
	Enforce infrav1.Enforcement
	// IsKept is set if the policy with the limits has been deleted or no longer picks the namespace.
	IsKept bool
	// sources are the policies in force, the highest first.
	sources []infrav1.NestedPolicy
	// kept are the sources that no longer pick the namespace.
	kept []infrav1.NestedPolicy
	// incumbent names the source, if any, that the record puts first among those of its priority.
	incumbent string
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
	return read(ctx, host, host.Live, name, recordOf(host, name))
}

// Fresh is For without the cache, for admission: a spec may come right after the policy or label that allows it.
func Fresh(ctx context.Context, host *owned.Host, name string) (Policy, error) {
	return read(ctx, host.Live, host.Live, name, recordOf(host, name))
}

// read also fills in the namespace's record, if there is one.
func read(ctx context.Context, from, live client.Reader, name string, record *corev1.ConfigMap) (Policy, error) {
	var (
		namespace corev1.Namespace
		all       infrav1.NestedPolicyList
	)
	err := from.Get(ctx, client.ObjectKey{Name: name}, &namespace)
	if apierrors.IsNotFound(err) {
		err = client.IgnoreNotFound(live.Get(ctx, client.ObjectKey{Name: name}, &namespace))
	}
	err = errors.Join(err, client.IgnoreNotFound(from.Get(ctx, client.ObjectKeyFromObject(record), record)), from.List(ctx, &all))
	last, broken := recorded(record)
	if err == nil && record.UID == "" {
		last, err = recordFromV2(ctx, from, name, picking(all.Items, namespace.Labels))
	}
	p := resolve(all.Items, namespace.Labels, last)
	if p.Name == "" {
		err = errors.Join(err, broken)
	}
	return p, err
}

// Of fills in what a NestedPolicy leaves out.
func Of(source *infrav1.NestedPolicy) Policy {
	p := Policy{Name: source.Name, Limits: source.Spec.Limits, Enforce: source.Spec.Enforce, sources: []infrav1.NestedPolicy{*source}}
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
