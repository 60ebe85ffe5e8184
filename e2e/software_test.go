//go:build software

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/programs"
)

// TestSoftware installs each program from its makers' manifests. Those change only where they would pull from a registry.
func TestSoftware(t *testing.T) {
	needsSandbox(t)
	t.Run("CloudNativePG", testCloudNativePG)
	t.Run("Tekton", testTekton)
	t.Run("Traefik", testTraefik)
	t.Run("metrics-server", testMetricsServer)
}

func load(t *testing.T, reference string, spec image.Spec) {
	t.Helper()
	check(t, loadImage(reference, func() (image.Spec, error) { return spec, nil }))
}

func nonRoot(spec image.Spec) image.Spec {
	spec.User, spec.WorkingDir = "65532:65532", "/"
	return spec
}

func readText(t *testing.T, path ...string) string {
	t.Helper()
	return string(must(os.ReadFile(filepath.Join(path...)))(t))
}

// install waits for the Deployments of the cluster's present namespace too.
func (c *cluster) install(t *testing.T, manifests string) {
	t.Helper()
	apply := c.Program(t.Context(), suite.Kubectl, "apply", "--server-side", "-f", "-")
	apply.Stdin = strings.NewReader(manifests)
	must(output(apply))(t)
	c.Kubectl(t, "wait", "--for=condition=Available", "deployments", "--all", "--timeout=5m")
}

func testCloudNativePG(t *testing.T) {
	t.Parallel()
	const version, database = "1.30.2", "nestling.test/postgresql:15"
	dir := must(store.Upstream(t.Context(), "github.com/cloudnative-pg/cloudnative-pg@v"+version, "./cmd/manager"))(t)
	operator := nonRoot(image.Program("/operator/manager_"+runtime.GOARCH, filepath.Join(dir, "bin", "manager")))
	operator.Links = map[string]string{"/manager": operator.Entrypoint[0]}
	load(t, "ghcr.io/cloudnative-pg/cloudnative-pg:"+version, operator)
	load(t, database, postgresImage(t))
	dev := ownTenant(t)
	defer dev.showIfFailed(t)
	release := readText(t, dir, "src", "releases", "cnpg-"+version+".yaml")
	dev.in("cnpg-system").install(t, strings.ReplaceAll(release, "imagePullPolicy: Always", "imagePullPolicy: IfNotPresent"))

	example := readText(t, dir, "src/docs/src/samples/cluster-example.yaml")
	example = strings.Replace(example, "spec:\n", "spec:\n  imageName: "+database+"\n", 1)
	eventually(t, func() error {
		_, err := dev.tryApply(example)
		return err
	})
	const cluster = "clusters.postgresql.cnpg.io/cluster-example"
	for _, ready := range []string{"1", "2"} {
		dev.AwaitField(t, cluster, "{.status.readyInstances}", ready)
	}
	dev.AwaitField(t, cluster, "{.status.readyInstances} {.status.phase}", "3 Cluster in healthy state")
	query := func(pod, statement string) []string {
		return []string{"exec", pod, "-c", "postgres", "--", "psql", "-Atc", statement}
	}
	dev.Kubectl(t, query("cluster-example-1", "create table notes as select 'replicated' as text")...)
	dev.AwaitOutput(t, "replicated", query("cluster-example-3", "select text from notes")...)
	dev.Kubectl(t, "delete", "pod", "cluster-example-1", "--grace-period=5")
	dev.AwaitOutput(t, "INSERT 0 1", query("service/cluster-example-rw", "insert into notes values ('after the failover')")...)
	lacks(t, dev.Get(t, cluster, "{.status.currentPrimary}"), "cluster-example-1")
}

// postgresImage has Debian 12's PostgreSQL at its own paths.
func postgresImage(t *testing.T) image.Spec {
	dir := must(store.Packaged(t.Context(), "postgres", "postgresql-15", "postgresql-client-15", "libpq5", "libxslt1.1", "tzdata"))(t)
	spec := must(sandbox.Busybox(t.Context(), store))(t)
	spec.User, spec.Env = "26", []string{"PATH=/usr/lib/postgresql/15/bin:/bin"}
	spec.Data = map[string]string{"/etc/passwd": "postgres:x:26:26::/var/lib/postgresql:/bin/sh\n"}
	spec.LibraryDirs = must(filepath.Glob(dir + "/usr/lib/*-linux-gnu"))(t)
	for _, folder := range []string{"usr/lib/postgresql", "usr/share/postgresql", "usr/share/zoneinfo/Etc"} {
		check(t, fs.WalkDir(os.DirFS(dir), folder, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !strings.Contains(name, "bitcode") && !strings.Contains(name, "llvmjit") {
				spec.Files["/"+name] = filepath.Join(dir, name)
			}
			return err
		}))
	}
	spec.Links["/usr/share/zoneinfo/UTC"], spec.Links["/usr/share/zoneinfo/GMT"] = "Etc/UTC", "Etc/GMT"
	return spec
}

func testTekton(t *testing.T) {
	t.Parallel()
	const version, module = "v1.16.0", "github.com/tektoncd/pipeline"
	commands := []string{"./cmd/controller", "./cmd/webhook", "./cmd/events", "./cmd/entrypoint", "./cmd/nop"}
	dir := must(store.Upstream(t.Context(), module+"@"+version, commands...))(t)
	for _, command := range commands {
		name := filepath.Base(command)
		load(t, "nestling.test/tekton/"+name+":"+version, nonRoot(image.Program("/ko-app/"+name, filepath.Join(dir, "bin", name))))
	}
	const shell = "nestling.test/tekton/shell:" + version
	load(t, shell, nonRoot(must(sandbox.Busybox(t.Context(), store))(t)))
	// This is how its makers put a release together. The resolvers would fetch from the internet.
	var release string
	check(t, fs.WalkDir(os.DirFS(dir+"/src"), "config", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".yaml") && !strings.HasPrefix(name, "config/resolvers/") {
			release += "\n---\n" + readText(t, dir, "src", name)
		}
		return err
	}))
	release = regexp.MustCompile(`ko://`+module+`/cmd/(\w+)`).ReplaceAllString(release, "nestling.test/tekton/$1:"+version)
	release = regexp.MustCompile(`cgr.dev/chainguard/busybox@sha256:\w+`).ReplaceAllString(release, shell)
	dev := ownTenant(t)
	defer dev.showIfFailed(t)
	dev.in("tekton-pipelines").install(t, strings.ReplaceAll(release, `"devel"`, `"`+version+`"`))

	eventually(t, func() error {
		_, err := dev.tryApply(`---
			{apiVersion: tekton.dev/v1, kind: Task, metadata: {name: say},
			  spec: {params: [{name: words}], steps: [{name: echo, image: ` + shell + `, script: "echo $(params.words)"}]}}
			---
			{apiVersion: tekton.dev/v1, kind: Pipeline, metadata: {name: both}, spec: {params: [{name: user}], tasks: [
			  {name: hello, taskRef: {name: say}, params: [{name: words, value: Hello World}]},
			  {name: goodbye, runAfter: [hello], taskRef: {name: say}, params: [{name: words, value: "Goodbye $(params.user)"}]}]}}`)
		return err
	})
	dev.apply(t, "{apiVersion: tekton.dev/v1, kind: PipelineRun, metadata: {name: first}, "+
		"spec: {pipelineRef: {name: both}, params: [{name: user, value: Tekton}]}}")
	dev.AwaitCondition(t, "pipelineruns.tekton.dev/first", "Succeeded", "True/")
	contains(t, dev.Kubectl(t, "logs", "--selector=tekton.dev/pipelineRun=first"), "Hello World", "Goodbye Tekton")
}

func testTraefik(t *testing.T) {
	t.Parallel()
	chart := must(store.Upstream(t.Context(), "github.com/traefik/traefik-helm-chart@v41.6.0+incompatible"))(t)
	program := filepath.Join(must(store.Traefik(t.Context()))(t), "bin", "traefik")
	load(t, "docker.io/library/traefik:v"+programs.TraefikVersion, image.Program("/traefik", program))
	dev := ownTenant(t)
	defer dev.showIfFailed(t)
	dev.in("kube-system").install(t, string(must(store.ReadCRDs(t.Context(), programs.GatewayCRDs))(t)))
	dev.helm(t, "install", "traefik", filepath.Join(chart, "src", "traefik"), "--wait", "--set=image.tag=v"+programs.TraefikVersion,
		"--set=providers.kubernetesGateway.enabled=true", "--set=gateway.listeners.web.namespacePolicy.from=All")
	dev.serve(t, "whoami")
	dev.Kubectl(t, "expose", "pod", "whoami", "--port=80", "--target-port=8080")
	dev.Kubectl(t, "create", "ingress", "whoami", "--rule=ingress.localhost/*=whoami:80")
	dev.apply(t, `---
		{apiVersion: traefik.io/v1alpha1, kind: IngressRoute, metadata: {name: whoami}, spec: {entryPoints: [web],
		  routes: [{kind: Rule, match: 'Host("route.localhost")', services: [{name: whoami, port: 80}]}]}}
		---
		{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: whoami}, spec: {
		  parentRefs: [{name: traefik-gateway}], hostnames: [gateway.localhost], rules: [{backendRefs: [{name: whoami, port: 80}]}]}}`)
	outside, address := host.newNamespace(t), dev.Get(t, "service/traefik", "{.status.loadBalancer.ingress[0].ip}")
	outside.start(t, "browser", "")
	for _, name := range []string{"ingress", "route", "gateway"} {
		outside.awaitScriptContaining(t, "browser", "wget -qO- --header 'Host: "+name+".localhost' "+address, "whoami")
	}
}

func testMetricsServer(t *testing.T) {
	t.Parallel()
	const version = "v0.8.1"
	source := must(store.Upstream(t.Context(), "sigs.k8s.io/metrics-server@"+version))(t)
	program := must(store.Build(t.Context(), programs.MetricsServer))(t)
	load(t, "registry.k8s.io/metrics-server/metrics-server:"+version, image.Program("/metrics-server", program))
	dev := ownTenant(t)
	defer dev.showIfFailed(t)
	dev.start(t, "web", "")
	dev.Kubectl(t, "delete", "apiservice", "v1beta1.metrics.k8s.io")
	dev.helm(t, "install", "metrics-server", filepath.Join(source, "src", "charts", "metrics-server"), "--namespace=kube-system", "--wait",
		"--set=image.tag="+version,
		"--set=defaultArgs={--cert-dir=/tmp,--kubelet-preferred-address-types=ExternalDNS,--kubelet-use-node-status-port}")
	contains(t, dev.AwaitOutputContaining(t, "web", "top", "pod"), "Mi")
	equal(t, "the provider", dev.Get(t, "apiservices/v1beta1.metrics.k8s.io", "{.spec.service.name}"), "metrics-server")
}
