package certs

import (
	"slices"
	"strings"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/tenant"
)

// WereMadeFor reports whether Nestling has made one of the CAs for this cluster. A backup of format v1 does not name its cluster.
func (k Keys) WereMadeFor(cluster tenant.Cluster) bool {
	return slices.ContainsFunc(authorityNames, func(name Name) bool {
		pair, err := pki.Parse(k[name].Certificate, k[name].Key)
		return err == nil && strings.HasPrefix(pair.Certificate.Subject.CommonName, authorityPrefix(cluster, name))
	})
}
