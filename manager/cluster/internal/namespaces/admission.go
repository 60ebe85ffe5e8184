package namespaces

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

// The host's admission reads these labels from a host namespace.
const (
	podSecurityLabel = "pod-security.kubernetes.io/enforce"
	// hostnamesLabel decides whether a copy gets a new name while the manager's webhook is away.
	hostnamesLabel = tenant.Domain + "/hostnames"
)

// hostnamesMode is "own" if every pattern gives each tenant names of its own, and otherwise "shared".
func hostnamesMode(patterns []infrav1.HostnamePattern) string {
	for _, pattern := range patterns {
		if !strings.Contains(string(pattern), "{cluster}") || !strings.Contains(string(pattern), "{namespace}") {
			return "shared"
		}
	}
	return "own"
}

// limitAnnotations tell the host's admission policy what the agent may write in a namespace.
func limitAnnotations(config effective.Config) map[string]string {
	limits := config.Limits
	tolerated := slices.Clone(limits.TolerationKeys)
	for _, toleration := range limits.Tolerations {
		tolerated = append(tolerated, toleration.Key)
	}
	annotations := map[string]string{}
	for name, value := range map[string]string{
		"source":              limits.Source,
		"storage-classes":     limits.StorageClasses.Regexp(),
		"snapshot-classes":    limits.SnapshotClasses.Regexp(),
		"service-types":       limits.ServiceTypes.Regexp(),
		"service-annotations": limits.ServiceAnnotations.Regexp(),
		"ingress-annotations": limits.IngressAnnotations.Regexp(),
		"hostnames":           limits.Hostnames.Regexp(),
		"gateways":            limits.Gateways.Regexp(),
		shares.ResourcesLimit: config.Offer.ResourceIDs(limits.Resources),
		"images":              limits.Images.Regexp(),
		"tolerations":         tolerated.Regexp(),
		"injected-keys":       policy.Allowing(config.Policy.InjectedKeys).Regexp(),
		"node-selector":       labels.Set(limits.NodeSelector).String(),
		"runtime-class":       limits.RuntimeClassName,
		"ingress-class":       limits.IngressClassName,
	} {
		annotations[tenant.LimitAnnotation(name)] = value
	}
	return annotations
}
