package tenant

// NetworkPolicies only ever add up. So the agent labels each pod by its part, and the manager's policies
// select by these labels. None of them takes a pod outside the fence.
const (
	// NarrowIngressLabel is on a pod that accepts only what one of the tenant's own policies allows.
	NarrowIngressLabel = Domain + "/narrow-ingress"
	// NarrowEgressLabel is the same for what it sends.
	NarrowEgressLabel = Domain + "/narrow-egress"
	// ExposedLabel is on a pod behind a node port, a load balancer or an Ingress.
	ExposedLabel = Domain + "/exposed"
)

const (
	// PoliciesConfigMap is where, in each host namespace, the agent tells the manager of the tenant's own
	// NetworkPolicies: under each one's name, its spec as JSON, with the host's labels and namespaces.
	PoliciesConfigMap = "nestling.network-policies"
	// MaxPolicies is how many of them take effect in one namespace.
	MaxPolicies = 50
)

// MetadataRanges are the link-local addresses, and those that clouds keep for metadata elsewhere. No granted range opens them.
func MetadataRanges() []string {
	return []string{"169.254.0.0/16", "fe80::/10", "100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32"}
}
