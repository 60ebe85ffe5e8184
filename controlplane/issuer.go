package controlplane

import (
	"context"
	"crypto/x509"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// issuerRecord names the ConfigMap from which the issuer's server reads a tenant's URLs and keys.
func (c *controlPlane) issuerRecord() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: c.options.Namespace, Name: c.Cluster.ID().IssuerConfigMap()}}
}

// publishIssuer hands the public keys to the issuer's server. An earlier issuer stays published while the policy allows it.
func (a *actor) publishIssuer(ctx context.Context, certificates certificates) error {
	record := a.issuerRecord()
	var urls []string
	for _, address := range a.policy.Issuers(a.Cluster) {
		if url := a.next.State.Issuers.URL(address); slices.Contains(a.next.State.Issuers.Accepted, url) {
			urls = append(urls, url)
		}
	}
	switch {
	case a.settings.APIServer.ServiceAccountIssuer == nil || len(urls) == 0 || a.next.Mode == controlplanev1.ModeReadyToMove:
		return a.Remove(ctx, record)
	case !certificates.areIssued:
		return errNoCertificates
	}
	record.Labels = map[string]string{owned.ElsewhereLabel: "true"}
	record.Data = map[string]string{
		tenant.IssuerURLsKey: strings.Join(urls, "\n"), tenant.IssuerKeysKey: certificates.SigningKey.Accepted(),
	}
	return a.Apply(ctx, record)
}

func (a *actor) reportIssuer(problem error) {
	const condition = controlplanev1.IssuerPublishedCondition
	wanted := a.next.State.Issuers.URL(a.seen.Issuer)
	isBehind := func(server plan.APIServer) bool { return slices.Index(server.Issuers, wanted) != 0 }
	a.plane.Status.ServiceAccountIssuer = meta.HTTPSURL(a.next.State.Issuers.Signing)
	switch {
	case problem != nil:
	case a.settings.APIServer.ServiceAccountIssuer == nil:
		conditions.Delete(a.plane, condition)
		return
	case a.seen.Issuer == "":
		problem = report.Stalled("NotAllowed", "spec.apiServer.serviceAccountIssuer is not published; %s allows only these issuers: %s",
			a.policy, tenant.Allowed(a.policy.Issuers(a.Cluster)))
	case !slices.Contains(a.next.State.Issuers.Accepted, wanted):
		problem = report.Waiting(controlplanev1.RestoringReason, "waiting for the backup, which decides the issuer")
	case slices.ContainsFunc(a.seen.APIServers, isBehind):
		problem = report.Waiting("Restarting", "waiting for the API server to restart with the issuer %s", wanted)
	}
	a.pass.Record(condition, problem)
}

// signingAlgorithm is for a new key. Azure accepts only RSA from a published issuer. Otherwise ECDSA lets pods start faster.
func (c *controlPlane) signingAlgorithm() x509.PublicKeyAlgorithm {
	if c.settings.APIServer.ServiceAccountIssuer != nil {
		return x509.RSA
	}
	return x509.ECDSA
}

// narrowWhilePaused stops publishing the issuers that the policy no longer allows, or an owner could keep one by pausing.
func (c *controlPlane) narrowWhilePaused(ctx context.Context, _ *report.Pass) error {
	record := c.issuerRecord()
	if err := c.Host.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil || c.cluster == nil {
		return client.IgnoreNotFound(err)
	}
	published := strings.Fields(record.Data[tenant.IssuerURLsKey])
	allowed := slices.DeleteFunc(slices.Clone(published), func(url string) bool {
		return !slices.ContainsFunc(c.policy.IssuerURLs, func(base meta.HTTPSURL) bool {
			return strings.HasPrefix(url, strings.TrimSuffix(string(base), "/")+"/")
		})
	})
	switch len(allowed) {
	case len(published):
		return nil
	case 0:
		return c.Uncached().Remove(ctx, record)
	}
	record.Data[tenant.IssuerURLsKey] = strings.Join(allowed, "\n")
	return c.Host.Update(ctx, record)
}
