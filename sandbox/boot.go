package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/manifest"
	"nestling.example/nestling/internal/scheme"
	"nestling.example/nestling/sandbox/node"
	"nestling.example/nestling/sandbox/programs"
)

//go:embed manifests
var manifests embed.FS

const bootTimeout = 3 * time.Minute

// The daemons run in the state folder, so relative paths start there.
var daemons = []node.Daemon{
	{Command: strings.Fields(`etcd --data-dir=lib/etcd --unsafe-no-fsync --log-level=warn --watch-progress-notify-interval=5s`)},
	{Command: strings.Fields(`containerd --config=containerd.toml`)},
	{Command: strings.Fields(`kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=` + node.IP + `
		--service-cluster-ip-range=` + node.ServiceRange + ` --authorization-mode=Node,RBAC --allow-privileged
		--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement
		--client-ca-file=ca.crt --tls-cert-file=apiserver.crt --tls-private-key-file=apiserver.key
		--kubelet-certificate-authority=ca.crt --kubelet-client-certificate=admin.crt --kubelet-client-key=admin.key
		--kubelet-preferred-address-types=InternalIP --service-account-issuer=https://kubernetes.default.svc.cluster.local
		--service-account-key-file=sa.key --service-account-signing-key-file=sa.key
		--proxy-client-cert-file=front-proxy.crt --proxy-client-key-file=front-proxy.key
		--requestheader-client-ca-file=front-proxy-ca.crt --requestheader-username-headers=X-Remote-User
		--requestheader-group-headers=X-Remote-Group --requestheader-extra-headers-prefix=X-Remote-Extra-`)},
	{NeedsAPI: true, Command: strings.Fields(`kube-controller-manager --kubeconfig=controller-manager.conf --leader-elect=false
		--root-ca-file=ca.crt --service-account-private-key-file=sa.key --use-service-account-credentials
		--flex-volume-plugin-dir=/var/lib/flex --kube-api-qps=500 --kube-api-burst=500`)},
	{NeedsAPI: true, Command: strings.Fields(`kube-scheduler --kubeconfig=scheduler.conf --leader-elect=false`)},
	{NeedsAPI: true, Command: strings.Fields(`kubelet --config=kubelet.yaml --kubeconfig=kubelet.conf --node-ip=` + node.IP + `
		--node-labels=topology.kubernetes.io/zone=sandbox-a`)},
	{NeedsAPI: true, Command: strings.Fields(`kube-proxy --kubeconfig=kube-proxy.conf --cluster-cidr=` + node.PodRange + `
		--conntrack-max-per-core=0 --oom-score-adj=0 --iptables-min-sync-period=500ms`)},
}

var policyEnforcer = node.Daemon{NeedsAPI: true, Command: strings.Fields(`kube-router --kubeconfig=admin.conf
	--hostname-override=` + node.Name + ` --service-cluster-ip-range=` + node.ServiceRange)}

// boot starts a new node, and returns when its API answers and it has registered.
func (s *Sandbox) boot(ctx context.Context, found tools) error {
	s.say("Starting the node")
	if err := s.remove(ctx); err != nil {
		return err
	}
	err := errors.Join(os.Mkdir(s.dir, 0o700), os.Mkdir(s.path("lib"), 0o755), os.Mkdir(s.path("log"), 0o755), os.Mkdir(s.path("cni"), 0o755))
	if err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer listener.Close()
	plan := node.Plan{
		StateDir: s.dir, ProgramsDir: s.store.Dir, Path: s.nodePath(found), Daemons: daemons,
		Kubeconfig: node.StatePath + "/admin.conf", Password: rand.Text(),
	}
	if !s.IgnoreNetworkPolicies {
		plan.Daemons = append(plan.Daemons, policyEnforcer)
	}
	if s.ServiceRange != "" {
		plan.Daemons = slices.Clone(plan.Daemons)
		for i, daemon := range plan.Daemons {
			plan.Daemons[i].Command = strings.Fields(strings.ReplaceAll(strings.Join(daemon.Command, " "), node.ServiceRange, s.ServiceRange))
		}
	}
	proxy := url.URL{Scheme: "http", User: url.UserPassword("nestling", plan.Password), Host: listener.Addr().String()}
	if err := errors.Join(s.writeCredentials(proxy), s.writeSettings(found)); err != nil {
		return err
	}
	ended, err := node.Start(plan, listener, "sandbox", "init")
	if err != nil {
		return err
	}
	// While we hold it open, a connection to a node that has died would hang.
	if err := listener.Close(); err != nil {
		return err
	}
	return s.awaitNode(ctx, ended)
}

func (s *Sandbox) path(elements ...string) string {
	return filepath.Join(append([]string{s.dir}, elements...)...)
}

func (s *Sandbox) writeSettings(found tools) error {
	for name, target := range map[string]string{
		"containerd.toml": "containerd.toml", "kubelet.yaml": "kubelet.yaml", "resolv.conf": "resolv.conf", "cni.json": "cni/pods.conflist",
	} {
		content, err := expand(name, map[string]string{"CNI_DIR": s.inside(filepath.Join(found.runtime, programs.CNIDir))})
		if err == nil {
			err = os.WriteFile(s.path(target), content, 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// expand returns one of the embedded files, with the node's facts and the given values filled in.
func expand(name string, values map[string]string) ([]byte, error) {
	template, err := manifests.ReadFile("manifests/" + name)
	if err != nil {
		return nil, err
	}
	all := map[string]string{
		"STATE": node.StatePath, "DNS_IP": node.DNSIP, "POD_RANGE": node.PodRange, "OUTSIDE_IP": node.OutsideIP,
		"PAUSE_IMAGE": pauseImage, "COREDNS_IMAGE": coreDNSImage,
	}
	maps.Copy(all, values)
	return manifest.Expand(template, all)
}

func (s *Sandbox) awaitNode(ctx context.Context, ended <-chan struct{}) error {
	host, err := s.Client()
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, bootTimeout, true, func(ctx context.Context) (bool, error) {
		select {
		case <-ended:
			log, _ := os.ReadFile(s.path("log", "init.log"))
			log = bytes.TrimSpace(log)
			return false, errors.New(strings.TrimPrefix(string(log[bytes.LastIndexByte(log, '\n')+1:]), "error: "))
		default:
			return host.Get(ctx, client.ObjectKey{Name: node.Name}, &corev1.Node{}) == nil, nil
		}
	})
	if err != nil {
		return fmt.Errorf("the node did not start (its logs are in %s): %w", s.path("log"), err)
	}
	return nil
}

// Client returns the host admin's client.
func (s *Sandbox) Client() (client.Client, error) {
	config, err := clientcmd.BuildConfigFromFlags("", s.KubeconfigFile())
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return client.New(config, client.Options{Scheme: scheme.New()})
}
