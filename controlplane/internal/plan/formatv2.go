package plan

import (
	"cmp"

	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/internal/version"
)

// formerQuota is etcd's default quota up to format v2: half of the default volume.
const formerQuota = 2 << 30

// upToDate fills in what a state of format v1 or v2 lacks.
func (s State) upToDate() State {
	// Format v1 had only one etcd and one bump. A later release may have saved such a state again without them.
	s.Etcd.Version = cmp.Or(s.Etcd.Version, version.OldestEtcd)
	if s.Restore != nil && !s.Restore.IsUnverified() {
		s.Restore.Etcd, s.Restore.Bump = cmp.Or(s.Restore.Etcd, version.OldestEtcd), max(s.Restore.Bump, revisionGap)
	}
	// The cluster keeps its quota, and an issuer that it has published. One that has published none gets an ID.
	if s.Format <= 2 {
		s.DefaultQuota = formerQuota
		if len(s.Issuers.Accepted) > 0 {
			s.Issuers.ID = backup.NoIssuerID
		}
	}
	s.Format = stateFormat
	return s
}
