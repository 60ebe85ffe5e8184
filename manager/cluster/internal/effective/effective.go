// Package effective works out the configuration that a tenant runs with: what its spec asks for, within what its policy allows
// and its host offers. Resolve and Narrow are pure, and Reader collects their inputs.
package effective

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/manager/netprobe"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

// defaultResourceQuota is how many objects of each published kind a tenant may have, unless the policy says.
var defaultResourceQuota = resource.MustParse("100")

// Installation has the facts of the manager's own installation.
type Installation struct {
	// Namespace is the manager's.
	Namespace  string
	AgentImage string
	// ImageRepository holds the official images, unless a control plane names another.
	ImageRepository string
}

// Inputs are what the host says about a tenant, apart from its spec.
type Inputs struct {
	Installation Installation
	Policy       policy.Policy
	Offer        shares.Offer
	// KindsAreGuarded is set if the host has the admission policy that holds agents to the published fields.
	KindsAreGuarded bool
	Providers       []infrav1.ProviderServiceAccount
	Probe           netprobe.Result
	HasSnapshots    bool
	// Saved is nil unless the agent has a config.
	Saved *Saved
	// ReportedVersions are those in which the agent has found the published kinds in its tenant.
	ReportedVersions map[string]string
}

// Config is a tenant's limits, together with what they follow from.
type Config struct {
	Inputs
	Limits tenant.Limits
	// Exports are those that the spec asks for and the policy allows, each as namespace/name:to.
	Exports []string
	// IsNarrowed is set by Narrow, and Withholds if that has left out an export, a Gateway, a kind or one of its fields.
	IsNarrowed, Withholds bool
}

// ExportedTo returns those host namespaces of one of the spec's exports that may dial its Service.
func (c Config) ExportedTo(export infrav1.Export) (namespaces []string) {
	for _, to := range export.To {
		if slices.Contains(c.Exports, exportKey(export, to)) {
			namespaces = append(namespaces, string(to))
		}
	}
	return namespaces
}

func exportKey(export infrav1.Export, to meta.NamespaceName) string {
	return export.String() + ":" + string(to)
}

// Resolve returns the configuration of a tenant that asks for these workloads.
func Resolve(cluster tenant.Cluster, asked infrav1.Workloads, in Inputs) Config {
	limits := in.Policy.Effect(cluster, asked)
	wait := in.Policy.Enforce.NetworkWait
	limits.AwaitNetwork = wait == infrav1.NetworkWaitAlways || wait == "" && !in.Probe.FencesAtOnce
	if !in.HasSnapshots {
		delete(limits.Quota, tenant.ResourceSnapshots)
	}
	if !limits.Images.Has("") {
		// Each tenant runs these two. An agent that waits for its upgrade still uses its own tag.
		coreDNS, agent := in.Installation.ImageRepository+"/"+version.CoreDNSRepository, in.Installation.AgentImage
		limits.Images = append(limits.Images, coreDNS+":*", agent, tenant.Repository(agent)+":*")
	}
	return Config{Inputs: in, Limits: withOffer(limits, in), Exports: allowedExports(asked.Network.Exports, in.Policy)}
}

func allowedExports(asked []infrav1.Export, limits policy.Policy) (allowed []string) {
	for _, export := range asked {
		for _, to := range export.To {
			if slices.Contains(limits.ExportNamespaces, to) {
				allowed = append(allowed, exportKey(export, to))
			}
		}
	}
	return allowed
}

// withOffer adds to the limits what the agent must know of the offer.
func withOffer(limits tenant.Limits, in Inputs) tenant.Limits {
	limits.Grants, limits.Routes = in.Offer.Grants, in.Offer.Routes
	if len(limits.Routes) > 0 {
		for _, gateway := range in.Policy.Gateways {
			limits.Gateways = append(limits.Gateways, gateway.String())
		}
	}
	for _, secret := range in.Offer.PullSecrets {
		limits.PullSecrets = append(limits.PullSecrets, secret.Name)
	}
	for _, published := range in.Offer.Resources {
		limits.Resources = append(limits.Resources, published.Resource)
		name := published.QuotaName()
		_, isInPolicy := in.Policy.Quota[name]
		asked, isAsked := limits.Quota[name]
		if !isInPolicy && (!isAsked || asked.Cmp(defaultResourceQuota) > 0) {
			limits.Quota[name] = defaultResourceQuota
		}
	}
	earlier := shares.KindVersions(in.savedLimits(), nil)
	limits.KindVersions = shares.KindVersions(tenant.Limits{KindVersions: earlier, Resources: limits.Resources}, in.ReportedVersions)
	return limits
}

// Narrow returns the configuration of a paused tenant: its Limits, Exports and Gateways lose what is no longer allowed, and gain
// nothing. Policy and the rest of Offer stay the current ones, so a step that reads those must itself leave out what is new.
func Narrow(config Config) Config {
	config.IsNarrowed = true
	// Without its saved limits the tenant is held to the current ones, or deleting them would be a way past the policy.
	if config.Saved == nil {
		return config
	}
	saved, current := config.Saved.Limits, config.Limits
	config.Limits = config.Policy.Narrow(saved, current)
	config.Limits.Resources = shares.Narrow(saved.Resources, current.Resources)
	isNewGateway := func(name string) bool { return current.Gateways.Has(name) && !saved.Gateways.Has(name) }
	// Narrowing also drops fields that say nothing, so the whole offer goes through it before the two are compared.
	hasAllKinds := equality.Semantic.DeepEqual(config.Limits.Resources, shares.Narrow(current.Resources, current.Resources))
	hasNewExport := slices.ContainsFunc(config.Exports, config.Saved.lacksExport)
	config.Withholds = !hasAllKinds || hasNewExport || slices.ContainsFunc(current.Gateways, isNewGateway)
	config.Exports = slices.DeleteFunc(slices.Clone(config.Exports), config.Saved.lacksExport)
	config.Offer.Gateways = slices.DeleteFunc(slices.Clone(config.Offer.Gateways), func(gateway *gatewayv1.Gateway) bool {
		return isNewGateway(gateway.Namespace + "/" + gateway.Name)
	})
	return config
}

func (in Inputs) savedLimits() tenant.Limits {
	if in.Saved == nil {
		return tenant.Limits{}
	}
	return in.Saved.Limits
}
