package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// BenchmarkTenants lowers each tenant's CPU requests, since twenty would not fit a node of two cores.
func BenchmarkTenants(b *testing.B) {
	startAlone(b)
	const small = "resources: {requests: {cpu: 5m}}"
	few, many := 2, 20
	if testing.Short() {
		many = 6
	}
	manager := managerProcess(b)
	add := func(count int) {
		for range count / 2 {
			home := tempHome(b)
			spec := fmt.Sprintf("version: %s, apiServer: {%s}, controllerManager: {%[2]s}, etcd: {%[2]s}", kubernetes, small)
			for _, dev := range []*nested{home.declare(b, "one", spec), home.declare(b, "two", spec)} {
				dev.ready(b)
			}
		}
	}
	type load struct{ memory, cpu, watches, requests, writes float64 }
	atRest := func() (idle load) {
		const hostRequests, managerWrites = `verb="(GET|LIST|WATCH|POST|PUT|PATCH|APPLY|DELETE)"`, `method="(POST|PATCH|DELETE)"`
		time.Sleep(idleWindow / 2)
		scrape := managerScraper(b)
		hostBefore, managerBefore := host.Kubectl(b, "get", "--raw=/metrics"), scrape("/metrics")
		var memory samples
		cpu := -cpuMilliseconds(b, manager)
		for range 6 {
			time.Sleep(idleWindow / 6)
			memory = append(memory, mebibytes(b, manager))
		}
		cpu += cpuMilliseconds(b, manager)
		hostAfter, managerAfter := host.Kubectl(b, "get", "--raw=/metrics"), scrape("/metrics")
		return load{
			memory.median(), cpu, total(b, hostAfter, "apiserver_longrunning_requests", `verb="WATCH"`),
			total(b, hostAfter, "apiserver_request_total", hostRequests) - total(b, hostBefore, "apiserver_request_total", hostRequests),
			total(b, managerAfter, "rest_client_requests_total", managerWrites) -
				total(b, managerBefore, "rest_client_requests_total", managerWrites),
		}
	}
	add(few)
	before := atRest()
	add(many - few)
	after := atRest()
	perTenant := func(a, b float64) samples { return samples{(b - a) / float64(many-few)} }
	record(b,
		row{measure: "The manager's memory for each further tenant", unit: "MiB", ours: perTenant(before.memory, after.memory), target: 3},
		row{measure: "The manager's CPU for each idle tenant", unit: "ms/min", ours: perTenant(before.cpu, after.cpu)},
		// The target is the figure of the release that had no shares.
		row{measure: "Watches on the host for each idle tenant", ours: perTenant(before.watches, after.watches), target: 37.6},
		row{measure: "Requests to the host for each idle tenant", unit: "a minute", ours: perTenant(before.requests, after.requests)},
		row{measure: "The manager's writes for each idle tenant", unit: "a minute", ours: perTenant(before.writes, after.writes)})
}

// BenchmarkGrowth comes last, because the host takes long to remove its pods.
func BenchmarkGrowth(b *testing.B) {
	startAlone(b)
	manager := managerProcess(b)
	simulateNode(b)
	var managerGrowth float64
	fill := func(pods, namespaces int, spent map[string]float64) (dev *nested, milliseconds, memory float64) {
		dev = roomyTenant(b)
		var names []string
		for i := range namespaces {
			names = append(names, fmt.Sprint("space-", i))
			check(b, dev.API.Create(b.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: names[i]}}))
		}
		for _, name := range names {
			dev.at(dev.in(name)).awaitHostNamespace(b)
		}
		awaitQuiet(b)
		managerBefore := mebibytes(b, manager)
		newProfile(b, dev).take(b, spent, func() { milliseconds = dev.launchPods(b, pods, names...).startable })
		awaitQuiet(b)
		managerGrowth = mebibytes(b, manager) - managerBefore
		return dev, milliseconds, mebibytes(b, processesOf(b, dev.home.awaitPods(b, dev.selector(tenant.Agent), 1, workload.IsReady)...)...)
	}
	smallCPU, largeCPU := map[string]float64{}, map[string]float64{}
	_, smallTime, smallMemory := fill(500, 10, smallCPU)
	dev, largeTime, largeMemory := fill(5000, 100, largeCPU)
	for _, group := range profileGroups {
		record(b, row{"CPU for 5,000 pods, in " + group + "; over 500", "ms", samples{largeCPU[group]}, samples{smallCPU[group]}, 0})
	}
	record(b,
		row{"5,000 pods in 100 namespaces; over 500 in 10", "ms", samples{largeTime}, samples{smallTime}, 12.47},
		row{
			measure: "The agent's memory for each further pod", unit: "KB",
			ours: samples{(largeMemory - smallMemory) * (1 << 20) / 1000 / 4500}, target: 30,
		},
		row{measure: "The manager's growth over those 5,000 pods and their Secrets", unit: "MiB", ours: samples{managerGrowth}})

	dev.home.Kubectl(b, "delete", "pods", "-l", dev.selector(tenant.Agent))
	dev.home.awaitPods(b, dev.selector(tenant.Agent), 1, workload.IsReady)
	awaitQuiet(b)
	_, metrics := httpGet(b, dev.agentClient(b, dev.keyPair(b, "kubelet-client-cert")), dev.agentURL(b)+"/metrics", "")
	equal(b, "it has looked at every pod", total(b, metrics, "workqueue_adds_total", `name="pods"`) >= 5000, true)
	// It applies its own webhooks and metrics API in the tenant at each start, with PATCH.
	writes := total(b, metrics, "rest_client_requests_total", `method="(POST|PUT|DELETE)"`) +
		total(b, metrics, "rest_client_requests_total", `host="10[^"]*",method="PATCH"`)
	record(b, row{measure: "Writes of a restarted agent that catches up with those", ours: samples{writes}})
}
