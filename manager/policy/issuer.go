package policy

import (
	"cmp"
	"path"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/tenant"
)

// Issuers returns the issuer URLs that a tenant may have.
func (p Policy) Issuers(cluster tenant.Cluster) (urls []string) {
	for _, base := range p.IssuerURLs {
		urls = append(urls, cluster.IssuerURL(string(base)))
	}
	return urls
}

// Issuer returns the URL that a spec asks for, or nothing if the policy does not allow it.
func (p Policy) Issuer(cluster tenant.Cluster, asked controlplanev1.ServiceAccountIssuer) string {
	for _, allowed := range p.Issuers(cluster) {
		if asked.URL == "" || string(asked.URL) == allowed {
			return allowed
		}
	}
	return ""
}

func (c *checker) issuer(plane *controlplanev1.NestedControlPlane) {
	asked := plane.Spec.APIServer.ServiceAccountIssuer
	if asked == nil {
		return
	}
	// A new control plane has no Cluster yet. Its controller checks the name.
	cluster := clusters.OwnerTenant(plane)
	shown := tenant.Cluster{Namespace: cluster.Namespace, Name: cmp.Or(cluster.Name, "CLUSTER")}
	cluster.Name = cmp.Or(cluster.Name, path.Base(string(asked.URL)))
	if c.Issuer(cluster, *asked) == "" {
		at := specPath.Child("apiServer", "serviceAccountIssuer", "url")
		c.refuse(at, string(asked.URL), "limits.issuerURLs allow", tenant.Allowed(c.Issuers(shown)).String())
	}
}
