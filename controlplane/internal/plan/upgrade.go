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

// VersionState is how far each Kubernetes version has come. Each is the same as the one before it, or older.
type VersionState struct {
	// Started is the newest version of which an API server has been ready. It may have written what no older one can read.
	Started string `json:"started,omitempty"`
	// Served is the last version that all API servers have run together.
	Served string `json:"served,omitempty"`
	// Complete is the last version that all components have run together.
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

// ForControllerManager returns a version that is no newer than any API server's.
func (v VersionState) ForControllerManager(wanted string) string {
	return cmp.Or(v.Served, v.Started, wanted)
}

// after returns how far the versions have come with the pods that were seen.
func (v VersionState) after(seen Observed) VersionState {
	anyReady := false
	for _, server := range seen.APIServers {
		anyReady = anyReady || server.Ready
		if server.Ready && semver.Compare(server.Version, v.Started) > 0 {
			v.Started = server.Version
		}
	}
	if !anyReady {
		return v
	}
	if !slices.ContainsFunc(seen.APIServers, func(server APIServer) bool { return server.Version != v.Started }) {
		v.Served = v.Started
	}
	v.Complete = cmp.Or(seen.ControllerManagerVersion, v.Complete)
	return v
}

// upgrade takes the API servers, the controller manager and etcd to the spec's version, in that order.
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
	case known.Served == wanted:
		waiting := report.Waiting("UpgradingControllerManager", "the API servers run %s, and the controller manager follows", wanted)
		return Step{Problem: waiting, Awaited: tenant.ControllerManager}
	}
	return Step{Problem: report.Waiting("UpgradingAPIServer", "going from %s to %s", known.Complete, wanted), Awaited: tenant.APIServer}
}
