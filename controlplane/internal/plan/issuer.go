package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"nestling.example/nestling/controlplane/internal/backup"
	"nestling.example/nestling/tenant"
)

// maxIssuers is low because each issuer is a flag, and an audience of every token.
const maxIssuers = 8

// IssuerState says which issuers the API server has beside its own.
type IssuerState struct {
	// ID ends each one's URL. Another cluster of this name has another, and so none of this one's cloud roles.
	ID string `json:"id,omitempty"`
	// Signing is that of new tokens, or empty for the cluster's own.
	Signing string `json:"signing,omitempty"`
	// Accepted has each that the tenant has had, or is about to have, oldest first.
	Accepted []string `json:"accepted,omitempty"`
}

// URL returns the cluster's issuer at an address that ends with its namespace and name, or nothing if that is empty.
func (s IssuerState) URL(address string) string {
	if address == "" || s.ID == backup.NoIssuerID {
		return address
	}
	return address + "/" + s.ID
}

// after returns the issuers for what the spec asks. A new one signs only once every API server accepts it, and an earlier one
// stays accepted.
func (s IssuerState) after(seen Observed) IssuerState {
	s.ID, s.Accepted = cmp.Or(s.ID, tenant.Hash(seen.RandomID)), slices.Clone(s.Accepted)
	wanted := s.URL(seen.Issuer)
	if wanted == "" && seen.Plane.Spec.APIServer.ServiceAccountIssuer != nil {
		return s // The policy refuses it, which is no reason for a restart.
	}
	if wanted != "" && !slices.Contains(s.Accepted, wanted) {
		s.Accepted = append(s.Accepted, wanted)
	}
	if len(s.Accepted) > maxIssuers {
		oldest := slices.IndexFunc(s.Accepted, func(issuer string) bool { return issuer != s.Signing })
		s.Accepted = slices.Delete(s.Accepted, oldest, oldest+1)
	}
	refuses := func(server APIServer) bool { return wanted != "" && !slices.Contains(server.Issuers, wanted) }
	if !slices.ContainsFunc(seen.APIServers, refuses) {
		s.Signing = wanted
	}
	return s
}

// recoverIssuer is for a cluster that has lost its state, and whose status may still have its issuer.
func recoverIssuer(cluster tenant.Cluster, url string) IssuerState {
	state := IssuerState{Signing: url, Accepted: []string{url}}
	switch {
	case strings.HasSuffix(path.Dir(url), cluster.IssuerURL("")):
		state.ID = path.Base(url)
	case strings.HasSuffix(url, cluster.IssuerURL("")):
		state.ID = backup.NoIssuerID
	default:
		return IssuerState{}
	}
	return state
}
