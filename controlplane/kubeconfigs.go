package controlplane

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/pki"
)

// publishKubeconfigs writes the admin's kubeconfig for Cluster API, and one for outside the host.
func (s *scope) publishKubeconfigs(ctx context.Context, admin pki.Pair) error {
	if err := s.publishKubeconfig(ctx, kubeconfig.SecretName(s.Cluster.Name), s.nested.Spec.ControlPlaneEndpoint, admin); err != nil {
		return err
	}
	external := &corev1.Secret{ObjectMeta: s.Meta(kubeconfig.ExternalSecretName(s.Cluster.Name))}
	if endpoints := s.nested.Status.ExternalEndpoints; len(endpoints) > 0 {
		return s.publishKubeconfig(ctx, external.Name, endpoints[0], admin)
	}
	return s.Prune(ctx, external)
}

func (s *scope) publishKubeconfig(ctx context.Context, name string, endpoint clusterv1.APIEndpoint, admin pki.Pair) error {
	trust := []byte(s.authorities.Trust(certs.ClusterCA))
	if s.external != nil && endpoint.Host == s.external.hostname {
		trust = s.external.ca // Without one, a client uses its system's roots.
	}
	content, err := kubeconfig.Write(s.Cluster.Name, s.Cluster.Name+"-admin",
		clientcmdapi.Cluster{Server: "https://" + endpoint.String(), CertificateAuthorityData: trust},
		clientcmdapi.AuthInfo{ClientCertificateData: admin.CertPEM, ClientKeyData: admin.KeyPEM})
	if err != nil {
		return err
	}
	return s.Apply(ctx, &corev1.Secret{ObjectMeta: s.Meta(name), Type: clusterv1.ClusterSecretType, Data: map[string][]byte{kubeconfig.SecretKey: content}})
}
