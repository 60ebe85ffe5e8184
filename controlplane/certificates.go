package controlplane

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/internal/components"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
)

var errNoCertificates = report.Waiting("WaitingForCertificates", "waiting for the certificates")

// certificates are filled in only as far as ensureCertificates has come.
type certificates struct {
	components.Certificates
	components.Addresses
	// areIssued is set once every component can have its own.
	areIssued bool
	// externalCA has signed the certificate for the ExternalHostname.
	externalCA []byte
}

func (a *actor) ensureCertificates(ctx context.Context) (result certificates, err error) {
	if a.next.State.AwaitsFirstBackup() {
		return result, a.next.Stopped
	}
	result.Authorities, err = certs.LoadAuthorities(ctx, a.Set)
	if err != nil {
		return result, err
	}
	result.SigningKey, err = certs.LoadTokenKey(ctx, a.Set)
	if err != nil {
		return result, err
	}
	if err := result.Authorities.EnsureIssuers(ctx, a.Set, a.settings.Certificates); err != nil {
		return result, err
	}
	if err := a.Apply(ctx, result.Authorities.TrustBundles(a.Set)); err != nil {
		return result, err
	}
	result.Addresses, err = a.findAddresses(ctx)
	if err != nil {
		return result, err
	}
	// Admission cannot compare a NestedCluster that was deleted and made again with the first.
	if a.next.State.HasDedicatedNodes != result.Nested.IsDedicated() {
		return result, report.Waiting("OtherNodeType",
			"the NestedCluster's spec.nodes.type is not the one with which the cluster has started")
	}
	leaves := certs.ForControlPlane(a.Cluster, clusters.ServiceDomain(a.cluster), result.APIHosts)
	if result.Nested.IsDedicated() {
		leaves = append(leaves, certs.ForDedicatedNodes()...)
	}
	issued, err := result.Authorities.Ensure(ctx, a.Set, a.settings.Certificates, leaves...)
	a.pass.RequeueAt(issued.RecheckAt)
	if err != nil {
		return result, err
	}
	if err := a.Apply(ctx, result.Authorities.ServingChain(a.Set, issued.Pairs[certs.APIServer])); err != nil {
		return result, err
	}
	result.areIssued, result.Serving = true, issued.Pairs[certs.APIServer]
	if external := a.ensureExternalCertificate(ctx, result.Nested); external != nil {
		result.ExternalHostname, result.externalCA = result.Nested.Spec.Expose.Hostname, external.Data["ca.crt"]
	}
	reportExpiry(&a.plane.Status, a.Cluster, result.Authorities.Expiry(ctx, a.Set, issued))
	return result, publishKubeconfigs(ctx, a.Set, result, issued.Pairs[certs.Admin])
}

func (c *controlPlane) findAddresses(ctx context.Context) (components.Addresses, error) {
	nested, err := clusters.Infrastructure(ctx, c.Host.Client, c.cluster)
	if err != nil {
		return components.Addresses{}, err
	}
	if _, owner, _ := clusters.OwnerOfPart(ctx, c.Host.Client, nested.ObjectMeta, infrav1.NestedClusterKind); owner != c.Cluster {
		return components.Addresses{}, report.Waiting("WaitingForEndpoint",
			"waiting for NestedCluster %q to belong to this Cluster", nested.Name)
	}
	endpoint, status := nested.Spec.ControlPlaneEndpoint, nested.Status
	if !endpoint.IsValid() || status.APIServerIP == "" || status.Initialization.Provisioned == nil {
		return components.Addresses{}, report.Waiting("WaitingForEndpoint", "waiting for NestedCluster %q to have an endpoint", nested.Name)
	}
	var network clusters.Network
	if nested.IsDedicated() {
		network, err = clusters.NetworkOf(c.cluster)
	} else {
		network.Services, err = clusters.ServiceRanges(ctx, c.Host.Client)
	}
	if err != nil {
		return components.Addresses{}, err
	}
	// An API server takes the first address of the first range for itself.
	primary, err := netip.ParsePrefix(network.Services[0])
	hosts := slices.Concat(c.settings.APIServer.CertSANs, []string{endpoint.Host, status.APIServerIP, primary.Addr().Next().String()})
	for _, external := range status.ExternalEndpoints {
		hosts = append(hosts, external.Host)
	}
	return components.Addresses{Nested: nested, Network: network, APIHosts: hosts}, err
}

// ensureExternalCertificate returns its Secret once it is issued. Nothing waits for that, since the tenant's own CA signs the name too.
func (a *actor) ensureExternalCertificate(ctx context.Context, nested *infrav1.NestedCluster) (issued *corev1.Secret) {
	const condition = controlplanev1.ExternalCertificateAvailableCondition
	var err error
	switch issuer, hostname := a.settings.Certificates.ExternalIssuerRef, nested.Spec.Expose.Hostname; {
	case issuer == nil:
		err = certs.RemoveExternal(ctx, a.Set, conditions.Has(a.plane, condition))
		if err == nil {
			conditions.Delete(a.plane, condition)
			return nil
		}
	case nested.IsDedicated():
		err = report.Stalled("DedicatedNodes", "the nodes trust only the cluster's own CA; remove spec.certificates.externalIssuerRef")
	case hostname == "":
		err = report.Waiting("NoHostname",
			"spec.certificates.externalIssuerRef has no name to sign; set the NestedCluster's spec.expose.hostname")
	default:
		issued, err = certs.EnsureExternal(ctx, a.Set, *issuer, hostname)
	}
	a.pass.Record(condition, err)
	return issued
}
