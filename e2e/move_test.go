package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/tenant"
)

// earlierNestling is the first release, whose manager and agents this one must still take over from.
const earlierNestling = "dde4ddfae02f7a391111cfe022051010508996d9"

// earlierRelease returns a folder with that release's program, and with its files in dist.
var earlierRelease = sync.OnceValues(func() (string, error) {
	dir := filepath.Join(suite.Dir, "earlier")
	_, err := shell{dir: ".."}.try(fmt.Sprintf(`mkdir %[1]q; git archive %s | tar x -C %[1]q; cd %[1]q
		make release VERSION=v0.7.0 PLATFORMS=linux/%[3]s; tar xzf dist/nestling_v0.7.0_linux_*.tar.gz`,
		dir, earlierNestling, runtime.GOARCH))
	return dir, err
})

// This one is not parallel: it runs a second sandbox, with a smaller service range than the first.
func TestATenantOutlastsAnUpgradeOfNestlingAndAMove(t *testing.T) {
	needsSandbox(t)
	earlier := filepath.Join(must(earlierRelease())(t), "nestling")
	second, source := startSecondSandbox(t, "e2e-source", "--parts=cluster-api", "--service-range=10.96.0.0/24")
	loadInto(t, second, "nestling.test/nestling:earlier", image.Nestling(earlier))
	must(output(source.Program(t.Context(), earlier, "install", "--image=nestling.test/nestling:earlier")))(t)

	// That release knows the host's DNS only by this label, and can start only an API server without the capability.
	source.in("kube-system").Kubectl(t, "label", "pods", "-l", "app=host-dns", "k8s-app=kube-dns")
	for reference, spec := range must(sandbox.TenantImages(t.Context(), store, version.Kubernetes))(t) {
		if strings.Contains(reference, "/kube-") {
			spec.BindsLowPorts = ""
			loadInto(t, second, reference+"-lenient", spec)
			loadInto(t, box, reference+"-lenient", spec)
		}
	}
	check(t, loadKubernetes(version.Kubernetes))
	var tenants []*nested
	for _, suffix := range []string{"-lenient", "-lenient", ""} {
		home := source.in(unique("team"))
		home.Nestling(t, "create", "dev", "--kubernetes-version", version.Kubernetes+suffix)
		tenants = append(tenants, &nested{name: "dev", home: home})
	}
	tenants, neverReady := tenants[:2], tenants[2]
	for i := range tenants {
		tenants[i] = tenants[i].ready(t)
		tenants[i].start(t, "web", "")
	}
	neverReady.awaitPlane(t, "APIServerAvailable", "exec /usr/local/bin/kube-apiserver: operation not permitted")
	t.Run("upgrade", func(t *testing.T) { testUpgradeOfNestling(t, second, source, tenants) })
	t.Run("a tenant that never started is mended", func(t *testing.T) {
		mended := neverReady.ready(t)
		mended.start(t, "web", "")
		mended.awaitWays(t, "web", map[string]bool{"kubernetes.default:443": true})
		mended.home.Nestling(t, "delete", "dev", "--wait=false")
	})
	tenants[1].home.Nestling(t, "delete", "dev", "--wait=false")
	source.Kubectl(t, "label", "crds", "--all", "--overwrite", "clusterctl.cluster.x-k8s.io=") // As clusterctl init would have.
	t.Run("move", func(t *testing.T) {
		startBucket(t)
		shareBucket(t, second)
		testMove(t, source, tenants[0])
	})
}

func loadInto(t testing.TB, target *sandbox.Sandbox, reference string, spec image.Spec) {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "image.tar")
	check(t, tarball.WriteToFile(archive, must(name.NewTag(reference))(t), must(spec.Build(t.Context()))(t)))
	check(t, target.LoadImage(t.Context(), archive))
}

func testUpgradeOfNestling(t *testing.T, second *sandbox.Sandbox, source *cluster, tenants []*nested) {
	const next = "nestling.test/nestling:next"
	loadInto(t, second, next, image.Nestling(suite.Nestling))
	workloads := func() string {
		// CoreDNS is Nestling's own, and changes with it.
		selector := fmt.Sprintf("%s in (%s, %s),!%s,label.%s/k8s-app!=kube-dns",
			tenant.Label, tenants[0].id, tenants[1].id, tenant.ComponentLabel, tenant.Domain)
		return source.Kubectl(t, "get", "pods", "--all-namespaces", "-l", selector, "-o", "jsonpath={..metadata.uid} {..restartCount}")
	}
	before := workloads()
	// Whichever tenant goes first cannot get ready again, and so keeps its turn.
	for _, dev := range tenants {
		dev.home.Kubectl(t, "create", "quota", "stall", "--hard=pods=0")
	}
	said, err := source.Program(t.Context(), suite.Nestling, "install", "--image", next, "--concurrent-upgrades=1").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	var waiting *nested
	eventually(t, func() error {
		for i, dev := range tenants {
			if dev.home.FieldIs("deployment/dev-vn-agent", "{.spec.template.spec.containers[0].image}", next) == nil {
				waiting = tenants[1-i]
				return nil
			}
		}
		return errors.New("no tenant has had its turn")
	})
	waiting.home.AwaitCondition(t, "nestedcluster/dev", "AgentCurrent", "False/WaitingForTurn")

	t.Log("the earlier agent works under this manager")
	fresh := waiting.at(waiting.createNamespace(t, "fresh"))
	fresh.serve(t, "server")
	fresh.Kubectl(t, "expose", "pod", "server", "--port=8080")
	waiting.awaitWays(t, "web", map[string]bool{"server.fresh:8080": true})
	fresh.Kubectl(t, "delete", "pod", "server")
	source.in("nestling-system").Kubectl(t, "delete", "pods", "-l", managerPods)
	waiting.home.AwaitCondition(t, "nestedcluster/dev", "AgentCurrent", "False/WaitingForTurn")
	lacks(t, waiting.componentField(t, tenant.Agent, ".spec.containers[0].image"), next)

	for _, dev := range tenants {
		dev.home.Kubectl(t, "delete", "quota", "stall")
		// The host's controllers would wait out their backoff.
		dev.home.Kubectl(t, "annotate", "statefulsets,replicasets", "--all", "retry=now")
	}
	for _, dev := range tenants {
		dev.home.AwaitField(t, "deployment/dev-vn-agent", "{.spec.template.spec.containers[0].image}", next)
		dev.awaitPlane(t, "VersionCurrent", "True/")
		dev.home.Kubectl(t, "rollout", "status", "deployment/dev-apiserver")
		dev.awaitScript(t, "web", "echo upgraded", "upgraded")
	}
	equal(t, "the tenants' pods and their restarts", workloads(), before)
}

func testMove(t *testing.T, source *cluster, dev *nested) {
	home, clusterctl := dev.home, must(store.Build(t.Context(), programs.Clusterctl))(t)
	move := func(ctx context.Context, target ...string) *exec.Cmd {
		return source.withEnv("CLUSTERCTL_DISABLE_VERSIONCHECK=true", "XDG_CONFIG_HOME="+t.TempDir()).
			Program(ctx, clusterctl, append([]string{"move", "--namespace", home.Namespace}, target...)...)
	}
	t.Log("an unprepared tenant blocks the move, also to a directory")
	blockMove := home.Get(t, "nestedcontrolplane/dev", `{.metadata.annotations.clusterctl\.cluster\.x-k8s\.io/block-move}`)
	contains(t, blockMove, "nestling backup --for-move")
	for _, target := range []string{"--to-kubeconfig=" + host.Kubeconfig, "--to-directory=" + t.TempDir()} {
		ctx, giveUp := context.WithTimeout(t.Context(), patience)
		blocked := move(ctx, target, "-v5") // It shows the refusal at once, and not only when it has given up.
		lines := bufio.NewScanner(must(blocked.StderrPipe())(t))
		check(t, blocked.Start())
		for line := ""; !strings.Contains(line, "nestling backup --for-move"); {
			line = nextLine(t, lines)
		}
		giveUp()
		_ = blocked.Wait()
		equal(t, "the Cluster's pause", home.Get(t, "cluster/dev", "{.spec.paused}"), "")
	}
	refused(home.TryNestling("backup", "dev", "--for-move"))(t, "set spec.backup")

	t.Log("so does one with a bound claim")
	dev.edit(t, "backup: {"+home.backupStore(t)+"}")
	dev.apply(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, `+
		`spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	dev.apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: db}, `+
		`spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], containers: [{name: c, image: BUSYBOX, `+idle+`}]}}`)
	dev.awaitReady(t, "db")
	refused(home.TryNestling("backup", "dev", "--for-move"))(t, "snapshots would be lost", "--default/data")
	dev.Kubectl(t, "delete", "pod/db", "pvc/data")
	dev.onHost().awaitNone(t, "pvc/data")

	t.Log("a preparation can be called off")
	dev.Kubectl(t, "create", "deployment", "shop", "--image", busybox, "--", "sh", "-c", "trap 'exit 0' TERM; sleep 86400 & wait")
	home.Nestling(t, "backup", "dev", "--for-move")
	home.Nestling(t, "backup", "dev", "--cancel-move")
	contains(t, home.Get(t, "nestedcontrolplane/dev", "{.metadata.annotations}"), "block-move")

	t.Log("a prepared one arrives with all that it had acknowledged")
	writes := dev.startWriter(t)
	writes.awaitMore(t, 5)
	preparing := home.meanwhile("backup", "dev", "--for-move")
	dev.awaitPlane(t, "Running", "False/Moving")
	source.in("nestling-system").Kubectl(t, "delete", "pods", "-l", managerPods)
	must(preparing())(t)
	writes.stop()
	t.Cleanup(func() { _, _ = host.Try("delete", "namespace", home.Namespace, "--wait=false") })
	must(output(move(t.Context(), "--to-kubeconfig", host.Kubeconfig)))(t)
	arrived := &nested{name: "dev", home: host.in(home.Namespace)}
	arrived.awaitPlane(t, "Running", "False/Restoring")
	interruptManager(t)
	arrived = arrived.ready(t)
	arrived.Kubectl(t, "get", "configmap", fmt.Sprint("write-", writes.acknowledged.Load()-1))
	arrived.AwaitOutput(t, "moved", "exec", "deployment/shop", "--", "echo", "moved")
	arrived.Kubectl(t, "create", "service", "clusterip", "beyond", "--tcp=80", "--clusterip=10.96.200.200")
	contains(t, arrived.home.Get(t, "nestedcontrolplane/dev", "{.metadata.annotations}"), "block-move")
	source.awaitNone(t, "pods,services,pvc,namespaces,clusterrolebindings", "--all-namespaces", "-l", tenant.Label+"="+string(dev.id))
}
