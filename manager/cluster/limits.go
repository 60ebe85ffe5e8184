package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

// learnLimits reads the agent's saved config from the given set.
func (s *scope) learnLimits(ctx context.Context, from owned.Set) (err error) {
	var last tenant.Limits
	if s.saved, err = loadAgentConfig(ctx, from); err != nil {
		return err
	} else if s.saved != nil {
		last = s.saved.Limits
	}
	if s.policy, err = policy.For(ctx, s.Host, s.Cluster.Namespace); err != nil {
		return err
	}
	s.limits, s.nested.Status.PolicyName = s.policy.Effect(s.Cluster, s.nested.Spec.Workloads), s.policy.Name
	wait := s.policy.Enforce.NetworkWait
	s.limits.AwaitNetwork = wait == infrav1.NetworkWaitAlways || wait == "" && !s.network.probe.FencesAtOnce
	if hasSnapshots, err := platform.HasSnapshots(ctx, s.Host); err != nil {
		return err
	} else if !hasSnapshots {
		delete(s.limits.Quota, tenant.ResourceSnapshots)
	}
	if err := s.learnOffer(ctx, last); err != nil {
		return err
	}
	if err := s.learnTakenHostnames(ctx, last.TakenHostnames); err != nil {
		return err
	}
	if !s.limits.Images.Has("") {
		// Each tenant runs these two. An agent that waits for its upgrade still uses its own tag.
		coreDNS := s.options.ImageRepository + "/" + version.CoreDNSRepository + ":*"
		s.limits.Images = append(s.limits.Images, coreDNS, s.options.AgentImage, tenant.Repository(s.options.AgentImage)+":*")
	}
	var providers infrav1.ProviderServiceAccountList
	ofCluster := client.MatchingLabels{clusterv1.ClusterNameLabel: s.Cluster.Name}
	err = s.Host.List(ctx, &providers, client.InNamespace(s.Cluster.Namespace), ofCluster)
	s.providers = providers.Items
	return err
}

// limitAnnotations tell the host's admission policy what the agent may write in a namespace.
func (s *scope) limitAnnotations() map[string]string {
	tolerated := slices.Clone(s.limits.TolerationKeys)
	for _, toleration := range s.limits.Tolerations {
		tolerated = append(tolerated, toleration.Key)
	}
	annotations := map[string]string{}
	for name, value := range map[string]string{
		"source":              s.limits.Source,
		"storage-classes":     s.limits.StorageClasses.Regexp(),
		"snapshot-classes":    s.limits.SnapshotClasses.Regexp(),
		"service-types":       s.limits.ServiceTypes.Regexp(),
		"service-annotations": s.limits.ServiceAnnotations.Regexp(),
		"ingress-annotations": s.limits.IngressAnnotations.Regexp(),
		"hostnames":           s.limits.Hostnames.Regexp(),
		"gateways":            s.limits.Gateways.Regexp(),
		shares.ResourcesLimit: s.offer.ResourceIDs(s.limits.Resources),
		"images":              s.limits.Images.Regexp(),
		"tolerations":         tolerated.Regexp(),
		"injected-keys":       policy.Allowing(s.policy.InjectedKeys).Regexp(),
		"node-selector":       labels.Set(s.limits.NodeSelector).String(),
		"runtime-class":       s.limits.RuntimeClassName,
		"ingress-class":       s.limits.IngressClassName,
	} {
		annotations[tenant.LimitAnnotation(name)] = value
	}
	return annotations
}

// withinPolicy says how the cluster exceeds a policy that was tightened after the fact, and what it keeps of one that is gone.
func (s *scope) withinPolicy(ctx context.Context) error {
	problems := s.policy.ExceededByCluster(s.Cluster.Namespace, s.nested.Spec.NestedClusterSettings)
	if s.noPlane == nil {
		problems = append(problems, s.policy.ExceededByControlPlane(s.plane, s.options.ImageRepository)...)
	}
	var excess []string
	for _, problem := range problems {
		excess = append(excess, problem.Error())
	}
	for _, provider := range s.providers {
		if problems := s.policy.ExceededByRules(provider.Spec.Rules); len(problems) > 0 {
			excess = append(excess, fmt.Sprintf("ProviderServiceAccount %q: %v", provider.Name, problems[0]))
		}
	}
	used := s.nested.Status.Quota.Used
	for _, name := range slices.Sorted(maps.Keys(used)) {
		if most, limited := s.policy.Quota[name]; limited && most.Cmp(used[name]) < 0 {
			excess = append(excess, fmt.Sprintf("it uses more than the %s %s that %s allows", &most, name, s.policy))
		}
	}
	if s.nested.Status.Namespaces > s.policy.Namespaces {
		excess = append(excess, fmt.Sprintf("it has more than the %d namespaces that %s allows", s.policy.Namespaces, s.policy))
	}
	if err := s.policy.WhyTooMany(ctx, s.Host, s.nested, &infrav1.NestedClusterList{}); report.IsWaiting(err) {
		excess = append(excess, err.Error())
	}
	// A tenant on the host's nodes is stopped instead, and says so in Ready.
	if s.nested.IsDedicated() && clusters.IsPaused(s.cluster, s.nested, s.plane) && s.isOverdue() {
		excess = append(excess, fmt.Sprintf("it is past the expiry that %s demands, and is deleted once nothing pauses it", s.policy))
	}
	kept := s.policy.WhyKept(s.Host, s.Cluster.Namespace)
	if len(excess) == 0 {
		return kept
	}
	slices.Sort(excess)
	if kept != nil {
		reason, message := report.Explain(kept)
		return report.Stalled(reason, "%s; also, %s", message, strings.Join(excess, "; "))
	}
	return report.Stalled("Exceeded", "%s", strings.Join(excess, "; "))
}
