package clusters

import (
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/report"
)

// StandsAlone reports whether a Cluster has a NestedControlPlane over another provider's infrastructure. Its NestedCluster
// then has the control plane's name, and the Cluster does not refer to it.
func StandsAlone(cluster *clusterv1.Cluster) bool {
	infrastructure := cluster.Spec.InfrastructureRef.Kind
	return infrastructure != "" && infrastructure != infrav1.NestedClusterKind &&
		cluster.Spec.ControlPlaneRef.Kind == controlplanev1.NestedControlPlaneKind
}

func infrastructureRef(cluster *clusterv1.Cluster) clusterv1.ContractVersionedObjectReference {
	if StandsAlone(cluster) {
		return clusterv1.ContractVersionedObjectReference{Kind: infrav1.NestedClusterKind, Name: cluster.Spec.ControlPlaneRef.Name}
	}
	return cluster.Spec.InfrastructureRef
}

// Network is that of a tenant with dedicated nodes.
type Network struct {
	Services, Pods []string
	// DNSIP is the tenth address of the first range for Services, as with kubeadm.
	DNSIP string
}

// NetworkOf returns a Cluster's own, or the defaults. Each value is safe in a flag and in YAML.
func NetworkOf(cluster *clusterv1.Cluster) (Network, error) {
	asked := cluster.Spec.ClusterNetwork
	network := Network{Services: asked.Services.CIDRBlocks, Pods: asked.Pods.CIDRBlocks}
	if len(network.Services) == 0 {
		network.Services = []string{"10.96.0.0/16"}
	}
	if len(network.Pods) == 0 {
		network.Pods = []string{"10.244.0.0/16"}
	}
	for _, text := range slices.Concat(network.Services, network.Pods) {
		if prefix, err := netip.ParsePrefix(text); err != nil || prefix != prefix.Masked() || !prefix.Addr().Is4() || prefix.Bits() > 24 {
			return Network{}, report.Stalled("InvalidNetwork",
				"the Cluster's spec.clusterNetwork has %q, and needs IPv4 ranges such as 10.96.0.0/16 with at least 256 addresses", text)
		}
	}
	// Kubernetes takes a second range only if it is of the other family.
	if len(network.Services) > 1 || len(network.Pods) > 1 {
		return Network{}, report.Stalled("InvalidNetwork",
			"the Cluster's spec.clusterNetwork has several ranges in pods.cidrBlocks or services.cidrBlocks; give each only one")
	}
	if domain := ServiceDomain(cluster); len(validation.IsDNS1123Subdomain(domain)) > 0 {
		return Network{}, report.Stalled("InvalidNetwork", "the Cluster's spec.clusterNetwork.serviceDomain %q is no DNS name", domain)
	}
	address := netip.MustParsePrefix(network.Services[0]).Addr()
	for range 10 {
		address = address.Next()
	}
	network.DNSIP = address.String()
	return network, nil
}
