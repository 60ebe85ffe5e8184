package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
)

// publishKubeconfigs writes the admin's kubeconfig for Cluster API, and one for outside the host.
func (a *actor) publishKubeconfigs(ctx context.Context, certificates certificates, admin pki.Pair) error {
	internal := certificates.nested.Spec.ControlPlaneEndpoint
	if certificates.nested.IsDedicated() {
		// The endpoint is the nodes', which the host's own pods need not reach.
		internal = clusterv1.APIEndpoint{Host: a.Cluster.ServiceHost(tenant.APIServer), Port: tenant.APIPort}
	}
	name := kubeconfig.SecretName(a.Cluster.Name)
	if err := a.publishKubeconfig(ctx, name, internal, certificates.trustFor(internal), admin); err != nil {
		return err
	}
	external := &corev1.Secret{ObjectMeta: a.Meta(kubeconfig.ExternalSecretName(a.Cluster.Name))}
	if endpoints := certificates.nested.Status.ExternalEndpoints; len(endpoints) > 0 {
		return a.publishKubeconfig(ctx, external.Name, endpoints[0], certificates.trustFor(endpoints[0]), admin)
	}
	return a.Remove(ctx, external)
}

func (a *actor) publishKubeconfig(ctx context.Context, name string, endpoint clusterv1.APIEndpoint, trust []byte, admin pki.Pair) error {
	content, err := kubeconfig.Write(a.Cluster.Name, a.Cluster.Name+"-admin",
		clientcmdapi.Cluster{Server: "https://" + endpoint.String(), CertificateAuthorityData: trust},
		clientcmdapi.AuthInfo{ClientCertificateData: admin.CertPEM, ClientKeyData: admin.KeyPEM})
	if err != nil {
		return err
	}
	data := map[string][]byte{kubeconfig.SecretKey: content}
	return a.Apply(ctx, &corev1.Secret{ObjectMeta: a.Meta(name), Type: clusterv1.ClusterSecretType, Data: data})
}

func (c certificates) trustFor(endpoint clusterv1.APIEndpoint) []byte {
	if c.external != nil && endpoint.Host == c.external.hostname {
		return c.external.ca // Without one, a client uses its system's roots.
	}
	return []byte(c.authorities.Trust(certs.ClusterCA))
}

// kubeconfigWithFiles is for a pod of the control plane. It names files, so that a renewed certificate needs no restart.
func kubeconfigWithFiles(server string, user certs.Name) string {
	content, _ := kubeconfig.Write("tenant", string(user), // It has nothing but text.
		clientcmdapi.Cluster{Server: server, CertificateAuthority: certs.ClusterCA.TrustPath()},
		clientcmdapi.AuthInfo{ClientCertificate: user.CertPath(), ClientKey: user.KeyPath()})
	return string(content)
}
