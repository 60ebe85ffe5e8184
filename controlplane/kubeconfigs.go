package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
)

// publishKubeconfigs writes the admin's kubeconfig for Cluster API, and one for outside the host.
func publishKubeconfigs(ctx context.Context, set owned.Set, certificates certificates, admin pki.Pair) error {
	internal := certificates.Nested.Spec.ControlPlaneEndpoint
	if certificates.Nested.IsDedicated() {
		// The endpoint is the nodes', which the host's own pods need not reach.
		internal = clusterv1.APIEndpoint{Host: set.Cluster.ServiceHost(tenant.APIServer), Port: tenant.APIPort}
	}
	name := kubeconfig.SecretName(set.Cluster.Name)
	if err := publishKubeconfig(ctx, set, name, internal, certificates.trustFor(internal), admin); err != nil {
		return err
	}
	external := &corev1.Secret{ObjectMeta: set.Meta(kubeconfig.ExternalSecretName(set.Cluster.Name))}
	if endpoints := certificates.Nested.Status.ExternalEndpoints; len(endpoints) > 0 {
		return publishKubeconfig(ctx, set, external.Name, endpoints[0], certificates.trustFor(endpoints[0]), admin)
	}
	return set.Remove(ctx, external)
}

func publishKubeconfig(
	ctx context.Context, set owned.Set, name string, endpoint clusterv1.APIEndpoint, trust []byte, admin pki.Pair,
) error {
	content, err := kubeconfig.Write(set.Cluster.Name, set.Cluster.Name+"-admin",
		clientcmdapi.Cluster{Server: "https://" + endpoint.String(), CertificateAuthorityData: trust},
		clientcmdapi.AuthInfo{ClientCertificateData: admin.CertPEM, ClientKeyData: admin.KeyPEM})
	if err != nil {
		return err
	}
	data := map[string][]byte{kubeconfig.SecretKey: content}
	return set.Apply(ctx, &corev1.Secret{ObjectMeta: set.Meta(name), Type: clusterv1.ClusterSecretType, Data: data})
}

func (c certificates) trustFor(endpoint clusterv1.APIEndpoint) []byte {
	if c.ExternalHostname != "" && endpoint.Host == c.ExternalHostname {
		return c.externalCA // Without one, a client uses its system's roots.
	}
	return []byte(c.Authorities.Trust(certs.ClusterCA))
}
