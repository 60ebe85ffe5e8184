package backup

import (
	"cmp"
	"path"

	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/tenant"
)

// NoIssuerID is the IssuerID of a cluster whose issuer ends with its name, as all did up to format v2.
const NoIssuerID = "none"

// UpToDate fills in what a backup of format v1 or v2 does not say. Format v1 names no cluster. Such a backup counts as the
// reader's if its name is in the reader's folder, or if its CAs were made for the reader.
func (c Contents) UpToDate(name string, reader tenant.Cluster) Contents {
	if c.Cluster.Name == "" && (path.Dir(name) == folderOf(reader) || c.Keys.WereMadeFor(reader)) {
		c.Cluster = reader
	}
	c.EtcdVersion, c.IssuerID = cmp.Or(c.EtcdVersion, version.OldestEtcd), cmp.Or(c.IssuerID, NoIssuerID)
	return c
}
