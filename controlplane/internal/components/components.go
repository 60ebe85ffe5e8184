// Package components builds the Deployment of a tenant's API server and controller manager, and its ConfigMap. It calls
// no API. Any change to a pod template restarts every tenant at the next upgrade.
package components

import (
	"strconv"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// ControlPlane is all that the components are built from.
type ControlPlane struct {
	// Set gives the names and labels.
	Set owned.Set
	// Settings are the spec's, with the manager's defaults and the policy's placement.
	Settings controlplanev1.NestedControlPlaneSettings
	// Version is the spec's. A component gets it once the State allows.
	Version  string
	State    plan.State
	Replicas int32
	Policy   policy.Policy
	Inputs   inputs.Copies
	// OwnImage is Nestling's.
	OwnImage      string
	ServiceDomain string
	Addresses
	Certificates Certificates
}

// Addresses are those by which the API server is known.
type Addresses struct {
	// Nested is the NestedCluster that they come from.
	Nested *infrav1.NestedCluster
	// Network has the host's service ranges, so that a Service can have one address on both sides. With dedicated nodes it has
	// the tenant's own ranges.
	Network  clusters.Network
	APIHosts []string
}

// Certificates are those that a component reads only when it starts.
type Certificates struct {
	Authorities certs.Authorities
	SigningKey  certs.TokenKey
	// Serving is the API server's.
	Serving pki.Pair
	// ExternalHostname is set once an outside issuer has signed a certificate for it.
	ExternalHostname string
}

// localKubeconfig is for a container beside the API server.
func (p ControlPlane) localKubeconfig(user certs.Name) string {
	port := tenant.APIServerPort
	if p.Nested.IsDedicated() {
		port = tenant.InnerAPIServerPort
	}
	return kubeconfigWithFiles(clientcmdapi.Cluster{Server: "https://127.0.0.1:" + strconv.Itoa(port), TLSServerName: "localhost"}, user)
}

// kubeconfigWithFiles is for a pod of the control plane. It names files, so that a renewed certificate needs no restart.
func kubeconfigWithFiles(server clientcmdapi.Cluster, user certs.Name) string {
	server.CertificateAuthority = certs.ClusterCA.TrustPath()
	login := clientcmdapi.AuthInfo{ClientCertificate: user.CertPath(), ClientKey: user.KeyPath()}
	content, _ := kubeconfig.Write("tenant", string(user), server, login) // It has nothing but text.
	return string(content)
}
