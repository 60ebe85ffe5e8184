package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/test/harness"
)

// buildLastRelease returns the last release's program. With -trimpath, it shares Go's cache with today's.
var buildLastRelease = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(suite.Dir, "last-release")
	err := harness.CheckOutLastRelease(context.Background(), dir)
	if err == nil {
		_, err = shell{dir: dir}.try("make build")
	}
	return filepath.Join(dir, "bin", "nestling"), err
})

// startDatabase runs the pod db-0, and writes a note into its claim.
func (n *nested) startDatabase(t testing.TB) {
	t.Helper()
	n.apply(t, `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {selector: {matchLabels: {app: db}},
		template: {metadata: {labels: {app: db}}, spec: {containers: [{name: c, image: BUSYBOX, `+idle+`,
		volumeMounts: [{name: data, mountPath: /data}]}]}},
		volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`)
	n.awaitReady(t, "db-0")
	n.sh(t, "db-0", "echo kept > /data/note")
}

func TestTenantsOutlastAnUpgradeFromTheLastRelease(t *testing.T) {
	needsSandbox(t)
	const boxName, before, after = "e2e-upgrade", "nestling.test/nestling:released", "nestling.test/nestling:next"
	go func() { _, _ = buildLastRelease() }()
	second, admin := startSecondSandbox(t, boxName, "--parts=cluster-api")
	loadInto(t, second, after, image.Nestling(suite.Nestling))
	released := must(buildLastRelease())(t)
	loadInto(t, second, before, image.Nestling(released))
	must(output(admin.Program(t.Context(), released, "install", "--image", before)))(t)
	// Beside other tests, a sandbox might not start in time.
	t.Parallel()

	admin.Kubectl(t, "create", "namespace", "team")
	home := admin.in("team")
	home.setPolicy(t, "limits: {quota: {pods: 50}, serviceTypes: []}")
	home.shareWithTenants(t)
	for _, name := range []string{"nap", "dev"} {
		must(output(admin.Program(t.Context(), released, "create", name, "--namespace", home.Namespace, "--sleep-after=1h")))(t)
	}
	nap, dev := (&nested{name: "nap", home: home}).ready(t), (&nested{name: "dev", home: home}).ready(t)
	nap.startDatabase(t)
	database := nap.Get(t, "pod/db-0", "{.metadata.uid}")
	nap.sleepAfter(t, 10)
	home.serve(t, "orders", "--labels=app=orders")
	dev.startDatabase(t)
	dev.serve(t, "web")
	dev.Kubectl(t, "expose", "pod", "web", "--port=8080")
	dev.expectShare(t)
	nap.fallAsleep(t)
	workloads := func() string {
		const state = "jsonpath={range .items[*]}{.metadata.uid} {.status.phase} {.status.containerStatuses[*].containerID}, {end}"
		return dev.Kubectl(t, "get", "pods", "-o", state) + dev.onHost().Kubectl(t, "get", "pods", "-o", state) +
			dev.Get(t, "persistentvolumeclaim/data-db-0", "{.status.phase} {.spec.volumeName}")
	}
	running := workloads()

	t.Log("the upgrade")
	admin.Nestling(t, "install", "--image", after, "--timeout", patience.String())
	dev.awaitUpgraded(t, after)
	dev.awaitScript(t, "db-0", "cat /data/note", "kept")
	dev.expectShare(t)
	dev.start(t, "client", "")
	dev.awaitScript(t, "client", "timeout 3 wget -qO- web:8080 orders.company:8080", "web\norders")
	dev.Kubectl(t, "delete", "pod", "client")
	home.AwaitField(t, "nestedcluster/dev", "{.status.policyName} {.status.quota.hard.pods}", "team 50")
	refused(dev.Try("expose", "pod", "web", "--port=8080", "--type=NodePort", "--name=public"))(t, "spec.type", `NestedPolicy "team"`)

	t.Log("the sleeping tenant has slept through it, and a request wakes it")
	equal(t, "its mode", home.Get(t, "nestedcontrolplane/nap", "{.status.mode}{.status.lastWakeTime}"), "Asleep")
	equal(t, "its pods", home.Kubectl(t, append([]string{"get"}, nap.livePods()...)...), "")
	nap.awaitScript(t, "db-0", "cat /data/note", "kept")
	nap.AwaitField(t, "pod/db-0", restarts, database+" 1 true")
	nap.awaitUpgraded(t, after)
	equal(t, "the running tenant's pods, containers and claim", workloads(), running)

	t.Log("a sandbox that has saved no options, as the first release's, is not brought up again")
	check(t, os.Remove(filepath.Join(second.Dir(), "options.json")))
	up := exec.CommandContext(t.Context(), suite.Nestling, "sandbox", "up", "--name", boxName)
	refused(output(up))(t, "an earlier Nestling", "nestling sandbox down")
}

// awaitUpgraded waits until a tenant is ready, and has no part left that the earlier manager has made.
func (n *nested) awaitUpgraded(t testing.TB, nestlingImage string) {
	t.Helper()
	n.home.AwaitField(t, "deployment/"+n.name+"-vn-agent", "{.spec.template.spec.containers[0].image}", nestlingImage)
	n.home.AwaitGone(t, "deployment/"+n.name+"-controller-manager", "configmap/"+n.name+"-controller-manager")
	n.awaitPlane(t, "ControllerManagerAvailable", "True/")
	n.awaitPlane(t, "VersionCurrent", "True/")
	for _, part := range []string{"statefulset/%s-etcd", "deployment/%s-apiserver", "deployment/%s-vn-agent"} {
		n.home.Kubectl(t, "rollout", "status", fmt.Sprintf(part, n.name))
	}
	n.home.AwaitCondition(t, "nestedcluster/"+n.name, "Ready", "True/")
}
