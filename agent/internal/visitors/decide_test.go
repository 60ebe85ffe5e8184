package visitors

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"nestling.example/nestling/agent/internal/fixture"
)

var start = time.Unix(1_000_000, 0)

func second(n int) time.Time { return start.Add(time.Duration(n) * time.Second) }

// flow is traffic that comes every so many seconds.
type flow struct {
	every int
	each  traffic
}

// idleSeconds plays ten minutes of a pod's traffic, with the delays of a kubelet and an agent. It returns for how many seconds after
// the first two minutes no visit was going on, and whether there ever was one.
func idleSeconds(pod hostPod, flows []flow, random *rand.Rand) (idle int, wasVisited bool) {
	var (
		known    history
		total    traffic
		kubelets reading
	)
	phase, nextReading := random.IntN(60), 0
	for now := range 600 {
		for _, one := range flows {
			if (now+phase)%one.every == 0 {
				total = total.plus(one.each)
			}
		}
		if now == nextReading {
			kubelets, nextReading = reading{second(now), total}, now+10+random.IntN(11)
		}
		if now%10 == 0 {
			known = known.next([]hostPod{pod}, map[types.UID]reading{pod.UID: kubelets}, second(now))
		}
		if now >= 120 && known.lastVisit(second(now)).Before(second(now)) {
			idle++
		}
	}
	return idle, !known.visitedUntil.IsZero()
}

func TestVisitorsCountAndProbesAndNoiseDoNot(t *testing.T) {
	const (
		ready = "readinessProbe: {httpGet: {port: 80}, periodSeconds: 10}"
		live  = "livenessProbe: {httpGet: {port: 80}, periodSeconds: 10}"
		often = "readinessProbe: {httpGet: {port: 80}, periodSeconds: 1}"
	)
	with := func(probes ...string) string { return "containers: [{" + strings.Join(probes, ", ") + "}]" }
	// These are the sizes on a veth pair. The least visit is a short answer over a connection that a proxy keeps open.
	short, page, chunks, dial, least := traffic{510, 506}, traffic{776, 21398}, traffic{1506, 11762}, traffic{276, 150}, traffic{446, 247}
	arp, broadcasts := flow{30, traffic{154, 154}}, flow{1, traffic{700, 0}}
	longHeader := "httpHeaders: [{name: a, value: " + strings.Repeat("a", 2000) + "}]"
	for name, c := range map[string]struct {
		spec  string
		flows []flow
		want  bool
	}{
		"nothing":                    {with(), nil, false},
		"ARP and IPv6":               {with(), []flow{arp}, false},
		"a busy bridge":              {with(), []flow{arp, broadcasts}, false},
		"a probe on a busy bridge":   {with(ready), []flow{arp, broadcasts, {10, short}}, false},
		"two probes":                 {with(ready, live), []flow{arp, {10, short}, {10, short}}, false},
		"a probe each second":        {with(often), []flow{arp, {1, short}}, false},
		"a probe of a whole page":    {with(often), []flow{arp, {1, page}}, false},
		"a page in small chunks":     {with(often), []flow{arp, {1, chunks}}, false},
		"a probe that is redirected": {with(often), []flow{arp, {1, short}, {1, page}}, false},
		"a rare probe":               {with("livenessProbe: {httpGet: {port: 80}, periodSeconds: 120}"), []flow{{120, chunks}}, false},
		"a TCP probe":                {with("readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1}"), []flow{{1, dial}}, false},
		"a gRPC probe":               {with("livenessProbe: {grpc: {port: 80}, periodSeconds: 1}"), []flow{{1, traffic{1200, 900}}}, false},
		"a sidecar's probe":          {"initContainers: [{" + often + "}]", []flow{{1, short}}, false},
		"an HTTPS probe": {
			with("readinessProbe: {httpGet: {port: 443, scheme: HTTPS}, periodSeconds: 1}"), []flow{{1, traffic{2800, 6000}}}, false,
		},
		"a probe with a long header": {
			with("readinessProbe: {httpGet: {port: 80, " + longHeader + "}, periodSeconds: 1}"), []flow{{1, traffic{2600, 6000}}}, false,
		},
		"a visit each second":         {with(), []flow{{1, least}}, true},
		"beside two probes":           {with(ready, live), []flow{{1, least}, {10, short}, {10, short}}, true},
		"beside a command":            {with("readinessProbe: {exec: {}, periodSeconds: 1}"), []flow{{1, least}}, true},
		"after a startup probe":       {with("startupProbe: {httpGet: {port: 80}, periodSeconds: 1}"), []flow{{1, least}}, true},
		"a browser, and quick probes": {with(often), []flow{{1, traffic{2000, 30000}}, {1, short}}, true},
	} {
		pod := readyPod("shop", "web")
		pod.Spec = *fixture.Parse[corev1.PodSpec](t, c.spec)
		for seed := range uint64(50) {
			idle, wasVisited := idleSeconds(pod, c.flows, rand.New(rand.NewPCG(seed, 0)))
			if wasVisited != c.want || c.want && idle > 0 {
				t.Errorf("%s, seed %d: visited is %v, with %d idle seconds", name, seed, wasVisited, idle)
				break
			}
		}
	}
}

func TestAVisitLastsUntilAReadingShowsItsEnd(t *testing.T) {
	const never, much = -1, 1e6
	// look is what the agent sees at a second. The pod has no reading if readAt is zero.
	type look struct {
		now, readAt int
		bytes       float64
		readyAt     int
		isGone      bool
	}
	first, busy := look{now: 10, readAt: 5}, look{now: 20, readAt: 15, bytes: much}
	for name, c := range map[string]struct {
		looks []look
		// want is the last visit, as it is told five seconds after the last look.
		want int
	}{
		"the first reading":          {[]look{busy}, never},
		"a visit":                    {[]look{first, busy}, 25},
		"the same reading again":     {[]look{first, busy, {now: 50, readAt: 15, bytes: much}}, 55},
		"a quiet reading":            {[]look{first, busy, {now: 30, readAt: 25, bytes: much}, {now: 90, readAt: 85, bytes: much}}, 30},
		"counters that stand still":  {[]look{first, busy, {now: 200, readAt: 15, bytes: much}}, 80},
		"a node that is silent":      {[]look{first, busy, {now: 30}, {now: 200}}, 80},
		"a visit during its silence": {[]look{first, {now: 20}, {now: 200, readAt: 195, bytes: much}}, 205},
		"a pod that has gone":        {[]look{first, busy, {now: 30, isGone: true}}, 30},
		"a download at the start":    {[]look{{now: 10, readAt: 5, readyAt: 8}, {now: 20, readAt: 15, bytes: much, readyAt: 8}}, never},
		"a restart between looks":    {[]look{first, {now: 20, readAt: 15, bytes: much, readyAt: 12}}, never},
		"counters that start again":  {[]look{busy, {now: 30, readAt: 25, bytes: 5000}}, never},
		"a clock that is set back":   {[]look{{now: 10, readAt: 900}, {now: 20, readAt: 15}}, never},
		"a node's clock is ahead":    {[]look{{now: 10, readAt: 905}, {now: 20, readAt: 915, bytes: much}}, 25},
	} {
		var known history
		for _, seen := range c.looks {
			pod, readings := readyPod("shop", "web"), map[types.UID]reading{}
			pod.Status.Conditions[0].LastTransitionTime.Time = second(seen.readyAt)
			exposed := []hostPod{readyPod("shop", "quiet")}
			if !seen.isGone {
				exposed = append(exposed, pod)
			}
			if seen.readAt != 0 {
				readings[pod.UID] = reading{second(seen.readAt), traffic{seen.bytes, seen.bytes}}
			}
			known = known.next(exposed, readings, second(seen.now))
			fixture.Same(t, name+": the number of meters", len(known.meters), len(exposed))
		}
		got := never
		if at := known.lastVisit(second(c.looks[len(c.looks)-1].now + 5)); !at.IsZero() {
			got = int(at.Sub(start).Seconds())
			fixture.Same(t, name+": the pod", known.visited.String(), "shop/web")
		}
		fixture.Same(t, name, got, c.want)
	}
}
