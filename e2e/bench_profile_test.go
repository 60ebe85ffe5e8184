package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// The groups of a profile. Only the first is Nestling's own code.
const (
	inNestling    = "the agent and the manager"
	inTenantPlane = "the tenant's control plane"
	inHostAPI     = "the host's API server and etcd"
	inOthers      = "all other programs"
)

var profileGroups = []string{inNestling, inTenantPlane, inHostAPI, inOthers}

// profile adds up where the CPU time goes, for a tenant and for its baseline.
type profile struct {
	programs       map[string][]process
	ours, baseline map[string]float64
}

func newProfile(b *testing.B, dev *nested) *profile {
	groups := map[process]string{managerProcess(b): inNestling}
	for _, p := range processesOf(b, dev.home.awaitPods(b, tenant.ComponentLabel, 3, workload.IsReady)...) {
		groups[p] = inTenantPlane
		if p.name(b) == "nestling" {
			groups[p] = inNestling
		}
	}
	programs := map[string][]process{}
	for _, file := range must(filepath.Glob("/proc/[0-9]*/comm"))(b) {
		name, _ := os.ReadFile(file) // It may have ended.
		p := process(filepath.Dir(file))
		group, known := groups[p]
		if !known && slices.Contains([]string{"kube-apiserver", "etcd"}, strings.TrimSpace(string(name))) {
			group, known = inHostAPI, true
		}
		if known {
			programs[group] = append(programs[group], p)
		}
	}
	return &profile{programs, map[string]float64{}, map[string]float64{}}
}

// take adds to one side what the machine spends while do runs.
func (p *profile) take(b *testing.B, side map[string]float64, do func()) {
	add := func(sign float64) {
		side[inOthers] += sign * busyMilliseconds(b)
		for group, programs := range p.programs {
			spent := sign * cpuMilliseconds(b, programs...)
			side[group], side[inOthers] = side[group]+spent, side[inOthers]-spent
		}
	}
	add(-1)
	do()
	add(1)
}

// repeat runs each side so many times in a row, since the kernel counts in hundredths of a second.
func (p *profile) repeat(b *testing.B, rounds int, ours, baseline func() float64) {
	times := func(do func() float64) func() {
		return func() {
			for range rounds {
				do()
			}
		}
	}
	p.take(b, p.baseline, times(baseline))
	p.take(b, p.ours, times(ours))
}

// rows end with the floor: the ratio that would be left if Nestling's own code took no time.
func (p *profile) rows(subject string, count int) (all []row) {
	var ours, baseline float64
	each := func(sum float64) samples { return samples{sum / float64(count)} }
	for _, group := range profileGroups {
		all = append(all, row{measure: "CPU for " + subject + ", in " + group, unit: "ms", ours: each(p.ours[group])})
		if group != inNestling {
			ours, baseline = ours+p.ours[group], baseline+p.baseline[group]
		}
		if group == inHostAPI || group == inOthers {
			all[len(all)-1].baseline = each(p.baseline[group])
		}
	}
	floor := "CPU for " + subject + " without Nestling's own; over direct"
	return append(all, row{measure: floor, unit: "ms", ours: each(ours), baseline: each(baseline)})
}

// apiWrite is one of the writes that a new pod waits for, with its labels in an API server's metrics.
type apiWrite struct{ name, labels string }

var (
	podWrite     = apiWrite{"stores the pod", `resource="pods",scope="resource",subresource="",verb="POST"`}
	bindingWrite = apiWrite{"binds it", `resource="pods",scope="resource",subresource="binding",verb="POST"`}
	tokenWrite   = apiWrite{"issues its token", `resource="serviceaccounts",scope="resource",subresource="token",verb="POST"`}
	secretWrite  = apiWrite{"stores the token", `resource="secrets",scope="resource",subresource="",verb="POST"`}
)

// timeWrites returns a function that ends the count. Its result gives the mean time which the API server took for a write.
func (c *cluster) timeWrites(b *testing.B) (stop func() func(apiWrite) float64) {
	before := c.Kubectl(b, "get", "--raw=/metrics")
	return func() func(apiWrite) float64 {
		after := c.Kubectl(b, "get", "--raw=/metrics")
		return func(write apiWrite) float64 {
			since := func(series string) float64 {
				name := "apiserver_request_duration_seconds_" + series
				return total(b, after, name, write.labels) - total(b, before, name, write.labels)
			}
			equal(b, "it has been counted that the API server "+write.name, since("count") > 0, true)
			return 1000 * since("sum") / since("count")
		}
	}
}

// profileOnePod gives the API servers' time for each write. Its floor is direct's time, and what the writes take beyond direct's.
// The host's metrics cannot tell the two sides apart, so they do not take turns here.
func profileOnePod(b *testing.B, dev *nested, ours, direct func() float64) (all []row) {
	mean := func(launch func() float64) (sum float64) {
		for range onePodRounds {
			sum += launch()
		}
		return sum / onePodRounds
	}
	stopHost := host.timeWrites(b)
	baseline := mean(direct)
	plain := stopHost()
	stopHost, stopTenant := host.timeWrites(b), dev.timeWrites(b)
	whole := mean(ours)
	onHost, inTenant := stopHost(), stopTenant()
	floor := baseline - plain(podWrite) - plain(bindingWrite)
	for _, link := range []struct {
		side  string
		mean  func(apiWrite) float64
		write apiWrite
	}{
		{"tenant", inTenant, podWrite}, {"host", onHost, podWrite}, {"host", onHost, bindingWrite},
		{"tenant", inTenant, bindingWrite}, {"tenant", inTenant, tokenWrite}, {"host", onHost, secretWrite},
	} {
		took := link.mean(link.write)
		all = append(all, row{measure: "One pod: the " + link.side + " " + link.write.name, unit: "ms", ours: samples{took}})
		floor += took
	}
	return append(all,
		row{"One pod: those six writes, and what direct takes besides its two; over direct", "ms", samples{floor}, samples{baseline}, 0},
		row{"One pod: the mean of those rounds; over direct", "ms", samples{whole}, samples{baseline}, 0})
}
