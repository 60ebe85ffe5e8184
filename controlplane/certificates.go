package controlplane

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/report"
)

var errNoCertificates = report.Waiting("WaitingForCertificates", "waiting for the certificates")

// externalCertificate is the one that an outside issuer has signed.
type externalCertificate struct {
	hostname string
	ca       []byte
}

// certificates are what the components are rendered with. After an error they are filled in only as far as it got.
type certificates struct {
	authorities certs.Authorities
	signingKey  certs.TokenKey
	addresses
	// areIssued is set once every component can have its own.
	areIssued bool
	// serving is the API server's.
	serving  pki.Pair
	external *externalCertificate
}

// addresses are those by which the API server is known, and where they come from.
type addresses struct {
	nested *infrav1.NestedCluster
	// serviceRanges are the host's, so that a Service can have one address on both sides. With dedicated nodes they are the
	// tenant's own, and it has podRanges too.
	serviceRanges, podRanges []string
	apiHosts                 []string
}

func (a *actor) ensureCertificates(ctx context.Context) (result certificates, err error) {
	if a.next.State.AwaitsFirstBackup() {
		return result, a.next.Stopped
	}
	if result.authorities, err = certs.LoadAuthorities(ctx, a.Set); err != nil {
		return result, err
	}
	if result.signingKey, err = certs.LoadTokenKey(ctx, a.Set); err != nil {
		return result, err
	}
	if err := result.authorities.EnsureIssuers(ctx, a.Set, a.settings.Certificates); err != nil {
		return result, err
	}
	if err := a.Apply(ctx, result.authorities.TrustBundles(a.Set)); err != nil {
		return result, err
	}
	if result.addresses, err = a.findAddresses(ctx); err != nil {
		return result, err
	}
	if err := a.checkNodeType(result.nested); err != nil {
		return result, err
	}
	leaves := certs.ForControlPlane(a.Cluster, clusters.ServiceDomain(a.cluster), result.apiHosts)
	if result.nested.IsDedicated() {
		leaves = append(leaves, certs.ForDedicatedNodes()...)
	}
	issued, err := result.authorities.Ensure(ctx, a.Set, a.settings.Certificates, leaves...)
	a.pass.RequeueAt(issued.RecheckAt)
	if err != nil {
		return result, err
	}
	if err := a.Apply(ctx, result.authorities.ServingChain(a.Set, issued.Pairs[certs.APIServer])); err != nil {
		return result, err
	}
	result.areIssued, result.serving, result.external = true, issued.Pairs[certs.APIServer], a.ensureExternalCertificate(ctx, result.nested)
	a.reportExpiry(result.authorities.Expiry(ctx, a.Set, issued))
	return result, a.publishKubeconfigs(ctx, result, issued.Pairs[certs.Admin])
}

func (c *controlPlane) findAddresses(ctx context.Context) (addresses, error) {
	nested, err := clusters.Infrastructure(ctx, c.Host.Client, c.cluster)
	if err != nil {
		return addresses{}, err
	}
	if _, owner, _ := clusters.OwnerOfPart(ctx, c.Host.Client, nested.ObjectMeta, infrav1.NestedClusterKind); owner != c.Cluster {
		return addresses{}, report.Waiting("WaitingForEndpoint", "waiting for NestedCluster %q to belong to this Cluster", nested.Name)
	}
	endpoint, status := nested.Spec.ControlPlaneEndpoint, nested.Status
	if !endpoint.IsValid() || status.APIServerIP == "" || status.Initialization.Provisioned == nil {
		return addresses{}, report.Waiting("WaitingForEndpoint", "waiting for NestedCluster %q to have an endpoint", nested.Name)
	}
	var network clusters.Network
	if nested.IsDedicated() {
		network, err = clusters.NetworkOf(c.cluster)
	} else {
		network.Services, err = clusters.ServiceRanges(ctx, c.Host.Client)
	}
	if err != nil {
		return addresses{}, err
	}
	// An API server takes the first address of the first range for itself.
	primary, err := netip.ParsePrefix(network.Services[0])
	hosts := slices.Concat(c.settings.APIServer.CertSANs, []string{endpoint.Host, status.APIServerIP, primary.Addr().Next().String()})
	for _, external := range status.ExternalEndpoints {
		hosts = append(hosts, external.Host)
	}
	return addresses{nested, network.Services, network.Pods, hosts}, err
}

// checkNodeType is for a NestedCluster that was deleted and made again, which admission cannot compare with the first.
func (a *actor) checkNodeType(nested *infrav1.NestedCluster) error {
	if a.next.State.HasDedicatedNodes != nested.IsDedicated() {
		return report.Waiting("OtherNodeType", "the NestedCluster's spec.nodes.type is not the one with which the cluster has started")
	}
	return nil
}

// ensureExternalCertificate holds nothing up: until it is issued, the tenant's own CA serves that name too.
func (a *actor) ensureExternalCertificate(ctx context.Context, nested *infrav1.NestedCluster) (issued *externalCertificate) {
	const condition = controlplanev1.ExternalCertificateAvailableCondition
	var err error
	switch issuer, hostname := a.settings.Certificates.ExternalIssuerRef, nested.Spec.Expose.Hostname; {
	case issuer == nil:
		if err = certs.RemoveExternal(ctx, a.Set, conditions.Has(a.plane, condition)); err == nil {
			conditions.Delete(a.plane, condition)
			return nil
		}
	case nested.IsDedicated():
		err = report.Stalled("DedicatedNodes", "the nodes trust only the cluster's own CA; remove spec.certificates.externalIssuerRef")
	case hostname == "":
		err = report.Waiting("NoHostname",
			"spec.certificates.externalIssuerRef has no name to sign; set the NestedCluster's spec.expose.hostname")
	default:
		var secret *corev1.Secret
		if secret, err = certs.EnsureExternal(ctx, a.Set, *issuer, hostname); secret != nil {
			issued = &externalCertificate{hostname, secret.Data["ca.crt"]}
		}
	}
	a.pass.Record(condition, err)
	return issued
}

func (a *actor) reportExpiry(expiry map[certs.Name]time.Time) {
	a.plane.Status.Certificates = nil
	for _, name := range slices.Sorted(maps.Keys(expiry)) {
		a.plane.Status.Certificates = append(a.plane.Status.Certificates, controlplanev1.CertificateStatus{
			SecretName: meta.ObjectName(name.Secret(a.Cluster)), ExpirationTime: metav1.NewTime(expiry[name]),
		})
	}
}
