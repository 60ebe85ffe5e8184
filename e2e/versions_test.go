package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/semver"
	"k8s.io/client-go/discovery"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/tenant"
)

// kubernetes is the version that suits the host, and olderKubernetes is of the minor version before.
var kubernetes, olderKubernetes string

func learnVersions() error {
	served, err := discovery.NewDiscoveryClientForConfig(host.Config)
	if err != nil {
		return err
	}
	running, err := platform.Version(context.Background(), served)
	kubernetes = version.Nearest(running).Kubernetes
	olderKubernetes = version.Nearest(minorsFrom(kubernetes, -1)).Kubernetes
	if olderKubernetes == kubernetes {
		olderKubernetes = "v1.32.2"
	}
	return errors.Join(err, loadKubernetes(kubernetes))
}

// minorsFrom returns the first release of another minor version.
func minorsFrom(base string, steps int) string {
	var minor int
	_, _ = fmt.Sscanf(base, "v1.%d", &minor)
	return fmt.Sprintf("v1.%d.0", minor+steps)
}

var loadedVersions sync.Map

// loadKubernetes gives the host the stand-ins for a tenant of this version, unless it can pull the official images.
func loadKubernetes(wanted string) error {
	if box == nil && os.Getenv("E2E_STAND_INS") == "" {
		return nil
	}
	load, _ := loadedVersions.LoadOrStore(wanted, sync.OnceValue(func() error {
		images, err := sandbox.TenantImages(context.Background(), store, wanted)
		for reference, spec := range images {
			err = errors.Join(err, loadImage(reference, func() (image.Spec, error) { return spec, nil }))
		}
		return err
	}))
	return load.(func() error)()
}

func TestATenantsVersionIsHeldAgainstItsHosts(t *testing.T) {
	t.Parallel()
	home := host.newNamespace(t)
	try := func(wanted string) (string, error) {
		return home.tryApply("{apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: NestedControlPlane, "+
			"metadata: {name: x}, spec: {version: "+wanted+"}}", "--dry-run=server", "--warnings-as-errors")
	}
	must(try(kubernetes))(t)
	refused(try(minorsFrom(kubernetes, -2)))(t, "Warning: spec.version", "not tested", "created")
	refused(try(minorsFrom(kubernetes, 1)))(t, "Warning: spec.version", "newer than the host's", "created")
	refused(try(minorsFrom(kubernetes, 4)))(t, "spec.version: Invalid value", "more than 3 minor versions", "use "+kubernetes)
	contains(t, home.Nestling(t, "create", "dev", "--dry-run", "-o", "yaml"), "version: "+kubernetes)
}

func TestACorrectedVersionMendsAnEtcdThatNeverStarted(t *testing.T) {
	needsSandbox(t)
	t.Parallel()
	home := tempHome(t)
	dev := home.declare(t, "dev", "version: v1.36.0, imageRepository: nestling.test/missing")
	dev.awaitPlane(t, "EtcdAvailable", "cannot pull the image nestling.test/missing/etcd:3.6.11-0")
	dev.edit(t, "version: v1.34.0")
	dev.awaitPlane(t, "EtcdAvailable", "cannot pull the image nestling.test/missing/etcd:3.6.5-0")
}

// testUpgradesToTheHostsVersion goes from the default version, with each step's etcd and CoreDNS.
func testUpgradesToTheHostsVersion(t *testing.T) {
	check(t, loadKubernetes(version.Kubernetes))
	home := tempHome(t)
	dev := home.declare(t, "dev", "version: "+version.Kubernetes+", etcd: {replicas: 3}, backup: {"+home.backupStore(t)+"}").ready(t)
	dev.awaitMembers(t, 3)
	dev.start(t, "web", "")
	web, writes := dev.onHost().Get(t, "pod/web", "{.metadata.uid}"), dev.startWriter(t)
	awaitRelease := func(release version.Release) {
		t.Helper()
		dev.awaitPlane(t, "VersionCurrent", "True/")
		dev.awaitMembers(t, 3)
		equal(t, "etcd's images", strings.Count(dev.componentField(t, tenant.Etcd, ".spec.containers[0].image"), "etcd:"+release.Etcd), 3)
		connection := dev.etcdClient(t)
		eventually(t, func() error {
			status, err := connection.Status(t.Context(), connection.Endpoints()[0])
			if err == nil && (status.Version+"-0" != release.Etcd ||
				semver.MajorMinor("v"+status.StorageVersion) != semver.MajorMinor("v"+release.Etcd)) {
				err = fmt.Errorf("etcd is %s, and its storage %s", status.Version, status.StorageVersion)
			}
			return err
		})
		dev.in("kube-system").AwaitOutputContaining(t, "CoreDNS-"+release.CoreDNS[1:]+"\n", "logs", "deployment/coredns")
		dev.awaitWays(t, "web", map[string]bool{"kubernetes.default:443": true})
		contains(t, dev.Kubectl(t, "get", "--raw=/version"), release.Kubernetes)
	}
	var earlier string
	for release := version.Nearest(version.Kubernetes); release.Kubernetes != kubernetes; {
		earlier, release = home.Nestling(t, "backup", "dev"), version.Nearest(minorsFrom(release.Kubernetes, 1))
		t.Log("up to", release)
		check(t, loadKubernetes(release.Kubernetes))
		dev.edit(t, "version: "+release.Kubernetes)
		awaitRelease(release)
	}
	writes.verify(t)
	equal(t, "the workload", dev.onHost().Get(t, "pod/web", "{.metadata.uid}"), web)

	t.Log("backups from after and from before the last step are restored, and end up on today's etcd")
	for _, name := range []string{home.Nestling(t, "backup", "dev"), earlier} {
		must(home.meanwhile("restore", "dev", "--from", name)())(t)
		awaitRelease(version.Nearest(kubernetes))
	}
	if semver.Compare(kubernetes, "v1.37") >= 0 {
		testFeaturesOf137(t, dev)
	}
}

func testFeaturesOf137(t *testing.T, dev *nested) {
	dev.serve(t, "server")
	dev.Kubectl(t, "expose", "pod", "server", "--name=3scale", "--port=8080")
	dev.awaitWays(t, "web", map[string]bool{"3scale:8080": true})

	dev.apply(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
		---
		{apiVersion: v1, kind: Pod, metadata: {name: sized}, spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],
			initContainers: [{name: init, image: BUSYBOX, resources: {limits: {cpu: 50m}}, `+idle+`}],
			  containers: [{name: c, image: BUSYBOX}]}}`)
	dev.AwaitField(t, "pod/sized", "{.status.initContainerStatuses[0].resources.limits.cpu}", "50m")
	const resize = `{"spec": {"initContainers": [{"name": "init", "resources": {"requests": {"cpu": "60m"}, "limits": {"cpu": "60m"}}}]}}`
	dev.Kubectl(t, "patch", "pod/sized", "--subresource=resize", "-p", resize)
	dev.AwaitField(t, "pod/sized", "{.status.initContainerStatuses[0].resources.limits.cpu}", "60m")
	dev.AwaitCondition(t, "persistentvolumeclaim/data", "Unused", "False/")
	dev.Kubectl(t, "delete", "pod", "sized")
	dev.AwaitCondition(t, "persistentvolumeclaim/data", "Unused", "True/")
}
