package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"nestling.example/nestling/sandbox/programs"
	"nestling.example/nestling/test/harness"
)

// shell is a user's terminal, in a folder outside the checkout.
type shell struct {
	dir string
	env []string
}

func (s shell) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	defer cancel()
	command := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", "exec 2>&1\n"+script)
	command.Dir, command.Env = s.dir, append(os.Environ(), s.env...)
	return output(command)
}

func (s shell) run(t testing.TB, script string) string {
	t.Helper()
	return must(s.try(script))(t)
}

// This one is not parallel: it runs a second sandbox.
func TestAReleaseInstallsAndWorksAsTheDocsSay(t *testing.T) {
	needsSandbox(t)
	const inBox = " --name e2e-release"
	dir := t.TempDir()
	shell{dir: ".."}.run(t, fmt.Sprintf("make release VERSION=v0.7.1 PLATFORMS=linux/%s DIST=%q", runtime.GOARCH, dir+"/dist"))
	clusterctl, core := must(store.Build(t.Context(), programs.Clusterctl))(t), must(store.ClusterAPIRepository(t.Context()))(t)
	user := shell{dir, []string{
		"PATH=" + strings.Join([]string{dir, filepath.Dir(clusterctl), filepath.Dir(suite.Kubectl), os.Getenv("PATH")}, ":"),
		"KUBECONFIG=" + dir + "/host", "KUBECACHEDIR=" + dir + "/cache", "XDG_CONFIG_HOME=" + dir, "CLUSTERCTL_DISABLE_VERSIONCHECK=true",
	}}
	user.run(t, "(cd dist && sha256sum --check checksums.txt); tar xzf dist/nestling_v0.7.1_linux_*.tar.gz")
	equal(t, "the version", user.run(t, "nestling version"), "nestling v0.7.1")
	// Without the internet, clusterctl must be told where Cluster API's core is.
	user.run(t, fmt.Sprintf(`printf '%%s\n' '  - {name: cluster-api, type: CoreProvider, url: %q}' `+
		`'cert-manager: {externallyProvisioned: true}' >> dist/clusterctl.yaml`, core))
	t.Cleanup(func() { _, _ = user.try("nestling sandbox down" + inBox) })
	user.run(t, "nestling sandbox up --parts cert-manager --ignore-network-policies"+inBox+
		"; nestling sandbox kubeconfig"+inBox+" > host; nestling sandbox load-image dist/*_image.tar"+inBox)
	refused(user.try("nestling install"))(t, "nothing was installed", "Cluster API 1.11 or later", "Gateway API")

	guide := harness.Examples(t, "getting-started.md", "sh")
	equal(t, "the blocks of commands in the guide", len(guide), 6)
	const isolation = `echo '{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPolicy, metadata: {name: default}, ` +
		`spec: {enforce: {networkIsolation: %s}}}' | kubectl apply -f -`
	acceptUnisolated := func() error { _, err := user.try(fmt.Sprintf(isolation, "Optional")); return err }
	user.run(t, guide[0])
	eventually(t, acceptUnisolated)
	contains(t, user.run(t, guide[1]), "NestedControlPlane default/dev", "kube-system")
	contains(t, user.run(t, "cat dev.kubeconfig"), "https://dev-apiserver.default.svc:443")
	contains(t, user.run(t, strings.Join(harness.Examples(t, "troubleshooting.md", "sh"), "")), "Cluster default/dev", "Ready")
	lacks(t, user.run(t, "nestling connect dev -- kubectl api-resources"), "metrics.k8s.io") // This host has none.
	user.run(t, "nestling connect dev -- sh -c 'kubectl create namespace brief && kubectl delete namespace brief'")
	contains(t, user.run(t, guide[2]+"kubectl --kubeconfig dev.kubeconfig cluster-info"), "is running at https://10.99.0.1:3")
	refused(user.try("nestling doctor --timeout=30s"))(t, "✓ Storage", "✗ NetworkPolicy", "NOT isolated", "! Metrics")
	const awaitUnisolated = "kubectl wait nestedcluster/dev --for=condition=NetworkIsolated=false --timeout=5m"
	user.run(t, fmt.Sprintf(isolation, "Required")+"; "+awaitUnisolated)
	refused(user.try("nestling create unisolated"))(t, "ignores NetworkPolicies", "enforce.networkIsolation")
	user.run(t, fmt.Sprintf(isolation, "Optional"))
	refused(user.try("nestling uninstall"))(t, "in use", "NestedCluster default/dev")

	t.Run("flavors", func(t *testing.T) {
		generate := "clusterctl generate cluster other --config dist/clusterctl.yaml --kubernetes-version v1.34.3 --flavor "
		contains(t, user.run(t, generate+"cert-manager | kubectl create --dry-run=server -f - -o yaml"), "issuer: CertManager")
		contains(t, user.run(t, generate+"topology | kubectl create --dry-run=server -f - -o name"),
			"clusterclass.cluster.x-k8s.io/nested", "cluster.cluster.x-k8s.io/other")
		contains(t, user.run(t, "INFRASTRUCTURE=OpenStack "+generate+"machines --worker-machine-count 2"),
			"kind: OpenStackMachineTemplate", "replicas: 2")
	})
	t.Run("a host without a default StorageClass", func(t *testing.T) {
		mark := "kubectl annotate storageclass standard --overwrite storageclass.kubernetes.io/is-default-class="
		user.run(t, mark+"false")
		contains(t, user.run(t, "nestling install --dry-run=server"), "no default StorageClass")
		refused(user.try("nestling create homeless --wait"))(t, "✓ Certificates", "the host has no default StorageClass")
		user.run(t, "nestling delete homeless; "+mark+"true")
	})

	user.run(t, "kubectl delete nestedpolicy default\n"+guide[3]+"kubectl wait --for=delete namespace/nestling-system --timeout=3m")
	contains(t, user.run(t, guide[4]), "deployment.apps/nestling-manager applied", "deployment.apps/nestling-manager deleted")
	left := user.run(t, "kubectl get crds,clusterroles,validatingadmissionpolicies,namespaces,validatingwebhookconfigurations "+
		"-l cluster.x-k8s.io/provider=infrastructure-nested -o name")
	equal(t, "what is left of the provider", left, "")
	contains(t, user.run(t, guide[5]), "registry.k8s.io/etcd:3.6.5-0 registry.example.com/mirror/etcd:3.6.5-0")
	contains(t, user.run(t, "cat nestling.yaml"),
		"image: registry.example.com/mirror/nestling:v0.7.1", "--image-repository=registry.example.com/mirror", "- name: mirror")

	t.Run("clusterctl upgrades the last release, and no agent outlasts its admission policies", func(t *testing.T) {
		earlier := must(earlierRelease())(t)
		user.run(t, fmt.Sprintf(`for provider in infrastructure-nested control-plane-nested
			do cp -r %q/dist/$provider/* dist/$provider; done
			nestling sandbox load-image %[1]q/dist/*_image.tar%s
			sed s/v0.7.1/v0.7.0/ dist/clusterctl.yaml > earlier.yaml`, earlier, inBox))
		// That release cannot start the official API server, so the tenant gets ready only after the upgrade.
		user.run(t, strings.Replace(guide[0], "dist/clusterctl.yaml", "earlier.yaml", 1)+
			"nestling create dev --kubernetes-version v1.34.3; kubectl wait --for=create deployment/dev-vn-agent --timeout=3m")
		contains(t, user.run(t, "kubectl get deployment/dev-vn-agent -o wide"), "nestling:v0.7.0")
		const policies = "kubectl get validatingadmissionpolicies,validatingadmissionpolicybindings " +
			"-l cluster.x-k8s.io/provider=infrastructure-nested"
		const identities = policies + " -o jsonpath={..metadata.uid}"
		before := user.run(t, identities)
		user.run(t, harness.Examples(t, "../CHANGELOG.md", "sh")[0])
		user.run(t, `clusterctl upgrade apply --config dist/clusterctl.yaml \
			--infrastructure nested:v0.7.1 --control-plane nested:v0.7.1 --wait-providers`)
		eventually(t, acceptUnisolated)
		user.run(t, "kubectl wait nestedcluster/dev --for=condition=Ready --timeout=5m")
		contains(t, user.run(t, "kubectl get deployment/dev-vn-agent -o wide"), "nestling:v0.7.1")
		user.run(t, fmt.Sprintf(isolation, "Required")+"; "+awaitUnisolated)
		upgraded := user.run(t, identities)
		contains(t, upgraded, strings.Fields(before)...) // A release may add some.
		user.run(t, "clusterctl delete --config dist/clusterctl.yaml --infrastructure nested --control-plane nested")
		equal(t, "the policies and bindings", user.run(t, identities), upgraded)
		equal(t, "there are some", before != "", true)
	})

	contains(t, user.run(t, "nestling sandbox down"+inBox+"; nestling demo"+inBox), "Hello from hello")
}

// goInstall installs the checkout as `go install` would a published module, through a proxy in a folder.
func goInstall(t *testing.T) (program string) {
	t.Helper()
	dir := t.TempDir()
	published := module.Version{Path: "nestling.example/nestling", Version: "v0.0.1-" + unique("e2e")}
	var archive bytes.Buffer
	const copySource = "mkdir %[1]q; tar c --exclude=./.git --exclude=./bin --exclude=./dist . | tar x -C %[1]q"
	shell{dir: ".."}.run(t, fmt.Sprintf(copySource, dir+"/source"))
	check(t, zip.CreateFromDir(&archive, published, dir+"/source"))
	files := filepath.Join(dir, "proxy", published.Path, "@v")
	check(t, os.MkdirAll(files, 0o700))
	for name, content := range map[string][]byte{
		"list":                      []byte(published.Version),
		published.Version + ".zip":  archive.Bytes(),
		published.Version + ".mod":  must(os.ReadFile("../go.mod"))(t),
		published.Version + ".info": fmt.Appendf(nil, `{"Version": %q}`, published.Version),
	} {
		check(t, os.WriteFile(filepath.Join(files, name), content, 0o600))
	}
	proxies := "file://" + dir + "/proxy," + shell{}.run(t, "go env GOPROXY")
	user := shell{dir, []string{"GOBIN=" + dir, "GONOSUMDB=nestling.example", "GOPROXY=" + proxies}}
	t.Cleanup(func() { _, _ = user.try(`rm -rf "$(go env GOMODCACHE)"/{,cache/download/}nestling.example`) })
	user.run(t, "go install "+published.String())
	equal(t, "the version", user.run(t, "./nestling version"), "nestling "+published.Version)
	return filepath.Join(dir, "nestling")
}
