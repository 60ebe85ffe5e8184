package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/templates"
	"nestling.example/nestling/tenant"
)

const (
	// Go returns a start's garbage to the system within minutes.
	settling = 150 * time.Second
	// This spans a whole number of each component's periodic chores but compaction.
	idleWindow = time.Minute
)

const barePlane = `
{apiVersion: v1, kind: Pod, metadata: {name: etcd, labels: {app: etcd}},
  spec: {automountServiceAccountToken: false, terminationGracePeriodSeconds: 1,
  volumes: [{name: pki, secret: {secretName: pki}}, {name: data, emptyDir: {}}],
  containers: [{name: c, image: "registry.k8s.io/etcd:ETCD", volumeMounts: [{name: pki, mountPath: /pki}, {name: data, mountPath: /data}],
    command: [/usr/local/bin/etcd, --data-dir=/data/etcd, "--listen-client-urls=https://0.0.0.0:2379",
        "--advertise-client-urls=https://etcd:2379",
      --client-cert-auth, --cert-file=/pki/tls.crt, --key-file=/pki/tls.key, --trusted-ca-file=/pki/ca.crt]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: api, labels: {app: api}},
  spec: {automountServiceAccountToken: false, terminationGracePeriodSeconds: 1,
  volumes: [{name: pki, secret: {secretName: pki}}],
  containers: [{name: c, image: "registry.k8s.io/kube-apiserver:KUBERNETES", volumeMounts: [{name: pki, mountPath: /pki}],
    command: [/usr/local/bin/kube-apiserver, "--etcd-servers=https://etcd:2379", --etcd-cafile=/pki/ca.crt, --etcd-certfile=/pki/tls.crt,
        --etcd-keyfile=/pki/tls.key,
      --client-ca-file=/pki/ca.crt, --tls-cert-file=/pki/tls.crt, --tls-private-key-file=/pki/tls.key, --authorization-mode=RBAC,
          --service-cluster-ip-range=10.96.0.0/16,
      "--service-account-issuer=https://api", --service-account-key-file=/pki/tls.key, --service-account-signing-key-file=/pki/tls.key]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: controllers}, spec: {automountServiceAccountToken: false, terminationGracePeriodSeconds: 1,
  volumes: [{name: pki, secret: {secretName: pki}}],
  containers: [{name: c, image: "registry.k8s.io/kube-controller-manager:KUBERNETES", volumeMounts: [{name: pki, mountPath: /pki}],
    command: [/usr/local/bin/kube-controller-manager, --kubeconfig=/pki/kubeconfig, --root-ca-file=/pki/ca.crt,
        --service-account-private-key-file=/pki/tls.key,
      --use-service-account-credentials]}]}}`

// startBare runs the three stock programs as plain pods, and returns the time to their default ServiceAccount.
func startBare(b *testing.B) (plain *cluster, milliseconds float64) {
	plain = host.newNamespace(b)
	server := "api." + plain.Namespace + ".svc"
	authority := must(pki.NewAuthority("bare", time.Now()))(b)
	request := pki.Request{CommonName: "admin", Groups: []string{"system:masters"}, Hosts: []string{"etcd", server}, Client: true}
	pair := must(authority.Issue(request, time.Now(), time.Hour))(b)
	configFor := func(proxy string) []byte {
		address := "https://" + server + ":6443"
		endpoint := clientcmdapi.Cluster{Server: address, CertificateAuthorityData: authority.CertPEM, ProxyURL: proxy}
		admin := clientcmdapi.AuthInfo{ClientCertificateData: pair.CertPEM, ClientKeyData: pair.KeyPEM}
		return must(kubeconfig.Write("bare", "admin", endpoint, admin))(b)
	}
	secretMeta := metav1.ObjectMeta{Namespace: plain.Namespace, Name: "pki"}
	check(b, plain.API.Create(b.Context(), &corev1.Secret{ObjectMeta: secretMeta, Data: map[string][]byte{
		"ca.crt": authority.CertPEM, "tls.crt": pair.CertPEM, "tls.key": pair.KeyPEM, "kubeconfig": configFor(""),
	}}))
	plain.Kubectl(b, "create", "service", "clusterip", "etcd", "--tcp=2379")
	plain.Kubectl(b, "create", "service", "clusterip", "api", "--tcp=6443")
	api := coreClient(b, configFor(""))
	withVersions := strings.NewReplacer("ETCD", version.Nearest(kubernetes).Etcd, "KUBERNETES", kubernetes).Replace(barePlane)
	pods := must(manifest.Decode("bare", []byte(withVersions)))(b)
	return plain, timed(func() {
		plain.createAll(b, pods)
		poll(b, func(ctx context.Context) error {
			_, err := api.ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
			return err
		})
	})
}

// coreClient needs no discovery, which would count towards a start.
func coreClient(b *testing.B, content []byte) *corev1client.CoreV1Client {
	config := must(clientcmd.RESTConfigFromKubeConfig(content))(b)
	config.Proxy, config.QPS = host.Config.Proxy, -1
	return must(corev1client.NewForConfig(config))(b)
}

func (c *cluster) createAll(b *testing.B, objects []manifest.Object) {
	for _, object := range objects {
		object.SetNamespace(c.Namespace)
		check(b, c.API.Create(b.Context(), object.Unstructured))
	}
}

// startTenant returns the time from applying a cluster to its first pod being ready.
func startTenant(b *testing.B, home *cluster) (dev *nested, milliseconds float64) {
	objects := must(templates.Cluster{Namespace: home.Namespace, Name: "dev", KubernetesVersion: kubernetes}.Render())(b)
	milliseconds = timed(func() {
		home.createAll(b, objects)
		runFirstPod(b, awaitKubeconfig(b, home))
	})
	return (&nested{name: "dev", home: home}).ready(b), milliseconds
}

func awaitKubeconfig(b *testing.B, home *cluster) []byte {
	var config corev1.Secret
	poll(b, func(ctx context.Context) error { return home.API.Get(ctx, home.key("dev-kubeconfig"), &config) })
	return config.Data["value"]
}

// runFirstPod returns once a new pod is ready in the cluster of this kubeconfig.
func runFirstPod(b *testing.B, config []byte) {
	first := sleepingPod("default", "first")
	pods := coreClient(b, config).Pods("default")
	poll(b, func(ctx context.Context) error {
		_, err := pods.Create(ctx, first, metav1.CreateOptions{})
		return client.IgnoreAlreadyExists(err)
	})
	poll(b, func(ctx context.Context) error {
		pod, err := pods.Get(ctx, first.Name, metav1.GetOptions{})
		if err == nil && !workload.IsReady(pod) {
			err = errors.New("the first pod is not ready")
		}
		return err
	})
}

func BenchmarkStartAndIdle(b *testing.B) {
	startAlone(b)
	var bare, ours [][]process
	start := compare("Cluster applied, to its first pod Ready; over bare", 1.25, 3, func() float64 {
		dev, milliseconds := startTenant(b, tempHome(b))
		ours = append(ours, processesOf(b, dev.home.awaitPods(b, tenant.ComponentLabel, 3, workload.IsReady)...))
		return milliseconds
	}, func() float64 {
		plain, milliseconds := startBare(b)
		bare = append(bare, processesOf(b, plain.awaitPods(b, "", 3, isRunning)...))
		return milliseconds
	})
	record(b, start)
	if testing.Short() {
		return
	}
	each := func(planes [][]process, measure func(*testing.B, ...process) float64) (all samples) {
		for _, plane := range planes {
			all = append(all, measure(b, plane...))
		}
		return all
	}
	time.Sleep(settling)
	cpu := row{"Idle CPU; over bare", "ms/min", each(ours, cpuMilliseconds), each(bare, cpuMilliseconds), 1.1}
	before := map[process]float64{}
	for _, p := range slices.Concat(ours[0], bare[0]) {
		before[p] = cpuMilliseconds(b, p)
	}
	time.Sleep(2 * idleWindow)
	for _, p := range slices.Concat(ours[0], bare[0]) {
		b.Logf("%s: %.0f MiB, %.0f ms/min", p.name(b), mebibytes(b, p), (cpuMilliseconds(b, p)-before[p])/2)
	}
	for i := range ours {
		cpu.ours[i], cpu.baseline[i] = (cpuMilliseconds(b, ours[i]...)-cpu.ours[i])/2, (cpuMilliseconds(b, bare[i]...)-cpu.baseline[i])/2
	}
	record(b, row{"Idle anonymous memory; over bare", "MiB", each(ours, mebibytes), each(bare, mebibytes), 1}, cpu)
}

// BenchmarkStartWithoutWait is for a host whose network plugin holds a new pod's packets back.
func BenchmarkStartWithoutWait(b *testing.B) {
	startAlone(b)
	record(b, compare("Cluster applied, to its first pod Ready, without the wait for the network; over bare", 0, 3, func() float64 {
		home := tempHome(b)
		home.setPolicy(b, "enforce: {networkWait: Never}")
		_, milliseconds := startTenant(b, home)
		return milliseconds
	}, func() float64 {
		_, milliseconds := startBare(b)
		return milliseconds
	}))
}
