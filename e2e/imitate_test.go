package e2e

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"nestling.example/nestling/internal/image"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/sandbox"
	"nestling.example/nestling/sandbox/node"
)

// awkwardHost is a sandbox of two nodes that has the traits of several platforms at once.
type awkwardHost struct {
	*cluster
	box *sandbox.Sandbox
	// mirror is a registry on each node's loopback, from which every pull needs the password.
	mirror, password string
}

const (
	userRange    = "openshift.io/sa.scc.uid-range"
	roleOfPods   = "eks.amazonaws.com/role-arn"
	gkeScheduler = "gke.io/optimize-utilization-scheduler"
)

func serveUntilDone(t testing.TB, listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
}

func serverTLS(t testing.TB, authority pki.Pair, hosts ...string) *tls.Config {
	pair := must(authority.Issue(pki.Request{CommonName: hosts[0], Hosts: hosts}, time.Now(), time.Hour))(t)
	return &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(pair.CertPEM, pair.KeyPEM))(t)}}
}

func firstUser(namespace string) int64 {
	return 1000000000 + int64(crc32.ChecksumIEEE([]byte(namespace))%10000)*10000
}

// imitateAdmission adds the admission of OpenShift, GKE and IRSA, and the rules of Rancher, Azure's NPM and k3s.
func (h awkwardHost) imitateAdmission(t *testing.T) {
	authority := must(pki.NewAuthority("platform", time.Now()))(t)
	listener, port := listenOnNode(t, h.box, 0)
	webhook := &admission.Webhook{Handler: admission.HandlerFunc(h.admit)}
	serveUntilDone(t, tls.NewListener(listener, serverTLS(t, authority, node.IP)), webhook)
	h.Kubectl(t, "annotate", "namespace", "default", fmt.Sprint(userRange, "=", firstUser("default"), "/10000"))
	h.apply(t, fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: platform},
		webhooks: [{
		name: platform.sandbox.test, clientConfig: {url: "https://%s:%s", caBundle: %s}, admissionReviewVersions: [v1], sideEffects: None,
		  timeoutSeconds: 30,
		namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, capi-system]}]},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [namespaces, pods]}]}]}`,
		node.IP, port, base64.StdEncoding.EncodeToString(authority.CertPEM)))
	h.in("kube-system").Kubectl(t, "apply", "-f", "testdata/platforms.yaml")
	eventually(t, func() error {
		const pod = `{apiVersion: v1, kind: Pod, metadata: {name: x}, ` +
			`spec: {securityContext: {runAsUser: 65532}, containers: [{name: c, image: BUSYBOX}]}}`
		if _, err := h.tryApply(pod, "--dry-run=server"); err == nil {
			return fmt.Errorf("the user 65532 is still admitted")
		}
		return nil
	})
}

func (h awkwardHost) admit(ctx context.Context, request admission.Request) admission.Response {
	var changed client.Object = &corev1.Pod{}
	if request.Kind.Kind == "Namespace" {
		changed = &corev1.Namespace{}
	}
	if err := json.Unmarshal(request.Object.Raw, changed); err != nil {
		return admission.Denied(err.Error())
	}
	switch object := changed.(type) {
	case *corev1.Namespace:
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, userRange, fmt.Sprint(firstUser(object.Name), "/10000"))
	case *corev1.Pod:
		var (
			namespace corev1.Namespace
			account   corev1.ServiceAccount
			user      int64
		)
		_ = h.API.Get(ctx, client.ObjectKey{Name: request.Namespace}, &namespace)
		_ = h.API.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: object.Spec.ServiceAccountName}, &account)
		_, _ = fmt.Sscanf(namespace.Annotations[userRange], "%d/", &user)
		if !admitAsOpenShift(object, user) {
			return admission.Denied("unable to validate against any security context constraint: " +
				"a user or group is outside the namespace's range")
		}
		admitAsGKE(object)
		admitAsIRSA(object, account.Annotations[roleOfPods])
	}
	after, _ := json.Marshal(changed)
	return admission.PatchResponseFromRaw(request.Object.Raw, after)
}

func admitAsOpenShift(pod *corev1.Pod, first int64) (admitted bool) {
	whole := pod.Spec.SecurityContext
	asked := []*int64{whole.RunAsUser, whole.FSGroup}
	whole.FSGroup = &first
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			if containers[i].SecurityContext == nil {
				containers[i].SecurityContext = &corev1.SecurityContext{}
			}
			asked = append(asked, containers[i].SecurityContext.RunAsUser)
			containers[i].SecurityContext.RunAsUser = &first
		}
	}
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "openshift.io/scc", "restricted-v2")
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "security.openshift.io/validated-scc-subject-type", "user")
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "seccomp.security.alpha.kubernetes.io/pod", "runtime/default")
	return !slices.ContainsFunc(asked, func(id *int64) bool { return id != nil && (*id < first || *id >= first+10000) })
}

func admitAsGKE(pod *corev1.Pod) {
	pod.Spec.SchedulerName = gkeScheduler
	toleration := corev1.Toleration{Key: corev1.LabelArchStable, Value: "amd64", Effect: corev1.TaintEffectNoSchedule}
	pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "autopilot.gke.io/resource-adjustment", `{"modified":true}`)
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "autopilot.gke.io/warden-version", "34.0.0")
}

func admitAsIRSA(pod *corev1.Pod, role string) {
	if role == "" {
		return
	}
	token := &corev1.ServiceAccountTokenProjection{Audience: stsAudience, Path: "token"}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "aws-iam-token", VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}})
	mount := corev1.VolumeMount{Name: "aws-iam-token", MountPath: "/identity"}
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			containers[i].VolumeMounts = append(containers[i].VolumeMounts, mount)
			containers[i].Env = append(containers[i].Env, corev1.EnvVar{Name: "AWS_ROLE_ARN", Value: role},
				corev1.EnvVar{Name: "AWS_WEB_IDENTITY_TOKEN_FILE", Value: "/identity/token"},
				corev1.EnvVar{Name: "AWS_ENDPOINT_URL_STS", Value: "https://" + stsName})
		}
	}
}

// imitateScheduler runs a second stock scheduler under the name that GKE gives its pods.
func (h awkwardHost) imitateScheduler(t *testing.T) {
	config := filepath.Join(t.TempDir(), "scheduler.json")
	check(t, os.WriteFile(config, fmt.Appendf(nil, `{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
		"leaderElection": {"leaderElect": false}, "clientConnection": {"kubeconfig": %q}, "profiles": [{"schedulerName": %q}]}`,
		h.Kubeconfig, gkeScheduler), 0o600))
	program := must(store.Kubernetes(t.Context(), kubernetes, "kube-scheduler"))(t)
	scheduler := exec.CommandContext(t.Context(), program, "--config", config, "--secure-port=0")
	check(t, scheduler.Start())
	t.Cleanup(func() { _ = scheduler.Wait() })
}

// imitateSecurityGroup lets through between the nodes what the usual one on EKS does: port 53, and TCP above 1024.
func (h awkwardHost) imitateSecurityGroup(t *testing.T) {
	iptables := filepath.Join(must(store.IPTables(t.Context()))(t), "bin", "iptables")
	for _, direction := range []string{"-i", "-o"} {
		for _, closed := range []string{"-p udp ! --dport 53", "-p tcp --dport 1:52", "-p tcp --dport 54:1024"} {
			rule := strings.Fields(fmt.Sprintf("-t mangle -A FORWARD %s %s -m conntrack --ctstate NEW %s -j DROP",
				direction, node.Second.Name, closed))
			check(t, inNetworkOf(h.box, node.First, func() error {
				_, err := output(exec.CommandContext(t.Context(), iptables, rule...))
				return err
			}))
		}
	}
}

// startMirror serves a tenant's images and Nestling's, and returns the function that puts it on a node.
func (h *awkwardHost) startMirror(t *testing.T) (serveOn func(node.Node)) {
	const address = "127.0.0.1:5002"
	h.mirror, h.password = address+"/mirror", unique("password")
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(t.TempDir())))
	guarded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != h.password {
			w.Header().Set("WWW-Authenticate", `Basic realm="mirror"`)
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	})
	outside := httptest.NewServer(guarded)
	defer outside.Close()
	specs := must(sandbox.TenantImages(t.Context(), store, kubernetes))(t)
	// Only the program knows its tag, which Go takes from the checkout.
	own := strings.Fields(must(output(h.Program(t.Context(), suite.Nestling, "images")))(t))[0]
	specs[strings.Replace(own, version.Repository, version.OfficialRegistry+"/nestling", 1)] = image.Nestling(suite.Nestling)
	for reference, spec := range specs {
		target := must(name.NewTag(strings.Replace(reference, version.OfficialRegistry, outside.Listener.Addr().String()+"/mirror", 1)))(t)
		built := must(spec.Build(t.Context()))(t)
		check(t, remote.Write(target, built, remote.WithAuth(&authn.Basic{Username: "user", Password: h.password})))
	}
	return func(self node.Node) {
		var listener net.Listener
		check(t, inNetworkOf(h.box, self, func() (err error) {
			listener, err = net.Listen("tcp4", address)
			return err
		}))
		serveUntilDone(t, listener, guarded)
	}
}

func (h awkwardHost) createPullSecret(t testing.TB, namespace string) {
	t.Helper()
	server, _, _ := strings.Cut(h.mirror, "/")
	h.in(namespace).Kubectl(t, "create", "secret", "docker-registry", "mirror",
		"--docker-server", server, "--docker-username=user", "--docker-password", h.password)
}
