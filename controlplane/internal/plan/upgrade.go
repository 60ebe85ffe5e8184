package plan

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/mod/semver"
	utilversion "k8s.io/apimachinery/pkg/util/version"

	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// VersionState is how far each Kubernetes version has come.
type VersionState struct {
	// Started is the newest version of which an API server has been ready. It may have written what no older one can read.
	Started string `json:"started,omitempty"`
	// Complete is the last version that all API servers and a controller manager have run together.
	Complete string `json:"complete,omitempty"`
}

// Allows returns why the cluster cannot go to a version from here, or nil.
func (v VersionState) Allows(wanted string) error {
	started, err := utilversion.ParseSemantic(v.Started)
	if err != nil {
		return nil //nolint:nilerr // Nothing has run yet.
	}
	target, complete := utilversion.MustParseSemantic(wanted), utilversion.MustParseSemantic(cmp.Or(v.Complete, v.Started))
	switch next := complete.Minor() + 1; {
	case target.LessThan(started):
		return fmt.Errorf("%s has run, and there is no way down; to go back, make a cluster from a backup", v.Started)
	case target.Minor() > next:
		return fmt.Errorf("the cluster goes one minor version at a time; go to v1.%d, and wait until that is complete", next)
	}
	return nil
}

// ForAPIServer returns the wanted version, unless that got past admission against the rules.
func (v VersionState) ForAPIServer(wanted string) string {
	if v.Allows(wanted) != nil {
		return v.Started
	}
	return wanted
}

// after returns how far the versions have come with the pods that were seen.
func (v VersionState) after(seen Observed) VersionState {
	for _, server := range seen.APIServers {
		if server.Ready && semver.Compare(server.Version, v.Started) > 0 {
			v.Started = server.Version
		}
	}
	isOther := func(server APIServer) bool { return server.Version != v.Started }
	hasControllers := func(server APIServer) bool { return server.PodIsReady }
	if slices.ContainsFunc(seen.APIServers, hasControllers) && !slices.ContainsFunc(seen.APIServers, isOther) {
		v.Complete = v.Started
	}
	return v
}

// upgrade takes the API servers' pods to the spec's version, and then etcd.
func (d *decision) upgrade(stopped error) Step {
	d.Versions = d.Versions.after(d.seen)
	known, wanted := d.Versions, d.spec.Version
	switch refusal := known.Allows(wanted); {
	case refusal != nil:
		return waitFor(report.Waiting("Refused", "spec.version is not rolled out: %v", refusal))
	case d.seen.Outdated != nil:
		return waitFor(d.seen.Outdated)
	case known.Complete == wanted && stopped == nil:
		return d.etcd().upgrade(known.Complete)
	case known.Complete == wanted:
		return Step{}
	case stopped != nil:
		return waitFor(stopped)
	case known.Complete == "":
		return waitFor(report.Waiting("Starting", "waiting for the first start"))
	}
	return Step{Problem: report.Waiting("UpgradingAPIServer", "going from %s to %s", known.Complete, wanted), Awaited: tenant.APIServer}
}
