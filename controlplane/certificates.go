package controlplane

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/report"
)

var errNoCertificates = report.Waiting("WaitingForCertificates", "waiting for the certificates")

func (s *scope) ensureCertificates(ctx context.Context) error {
	if err := s.ensureAuthorities(ctx); err != nil {
		return err
	}
	nested, err := clusters.Infrastructure(ctx, s, s.cluster)
	if err != nil {
		return err
	}
	endpoint := nested.Spec.ControlPlaneEndpoint
	if !endpoint.IsValid() || nested.Status.APIServerIP == "" {
		return report.Waiting("WaitingForEndpoint", "waiting for NestedCluster %q to have an endpoint", nested.Name)
	}
	kubernetesIP, err := s.learnServiceRanges(ctx)
	if err != nil {
		return err
	}
	hosts := slices.Concat(s.plane.Spec.APIServer.CertSANs, []string{endpoint.Host, nested.Status.APIServerIP, kubernetesIP})
	leaves := certs.ForControlPlane(s.Cluster, clusters.ServiceDomain(s.cluster), hosts)
	issued, err := s.authorities.Ensure(ctx, s.Set, s.plane.Spec.Certificates, leaves...)
	if err != nil {
		return err
	}
	s.pass.WakeAt(issued.RenewAt)
	s.certified = true
	return s.publishKubeconfig(ctx, endpoint, issued)
}

func (s *scope) ensureAuthorities(ctx context.Context) error {
	remembered, err := s.loadState(ctx)
	if err != nil {
		return err
	}
	if !remembered {
		// A volume shows just as well that this tenant has run.
		hasRun, err := s.Load(ctx, etcd.Claim(s.Set, s.plane.Spec.Etcd.Storage))
		if err == nil && !hasRun {
			err = certs.CreateAuthorities(ctx, s.Set)
		}
		if err != nil {
			return err
		}
	}
	if s.authorities, err = certs.LoadAuthorities(ctx, s.Set); err != nil {
		return err
	}
	if !remembered {
		if err := s.remember(ctx, map[string]string{etcd.ClusterStateKey: etcd.NewCluster}); err != nil {
			return err
		}
	}
	return s.Apply(ctx, s.authorities.TrustBundles(s.Set))
}

// learnServiceRanges reads the host's service ranges, which the tenant shares so that a Service can have
// one address on both sides. It returns the first address, which an API server takes for itself.
func (s *scope) learnServiceRanges(ctx context.Context) (string, error) {
	var ranges networkingv1.ServiceCIDR
	if err := s.Get(ctx, client.ObjectKey{Name: "kubernetes"}, &ranges); err != nil {
		return "", fmt.Errorf("read the host's service range (the host must run Kubernetes 1.33 or later): %w", err)
	}
	s.serviceRanges = ranges.Spec.CIDRs
	primary, err := netip.ParsePrefix(s.serviceRanges[0])
	return primary.Addr().Next().String(), err
}

func (s *scope) publishKubeconfig(ctx context.Context, endpoint clusterv1.APIEndpoint, issued certs.Issued) error {
	admin := issued.Pairs[certs.Admin]
	content, err := kubeconfig.Write(s.Cluster.Name, s.Cluster.Name+"-admin",
		clientcmdapi.Cluster{Server: "https://" + endpoint.String(), CertificateAuthorityData: []byte(s.authorities.Trust(certs.ClusterCA))},
		clientcmdapi.AuthInfo{ClientCertificateData: admin.CertPEM, ClientKeyData: admin.KeyPEM})
	if err != nil {
		return err
	}
	return s.Apply(ctx, &corev1.Secret{
		ObjectMeta: s.Meta(kubeconfig.SecretName(s.Cluster.Name)),
		Type:       clusterv1.ClusterSecretType,
		Data:       map[string][]byte{kubeconfig.SecretKey: content},
	})
}
