package components

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/version"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	egressFile, nodeServicesKubeconfig, schedulerKubeconfig = "egress.yaml", "node-services.kubeconfig", "scheduler.kubeconfig"

	socketDir, socketVolume = "/run/konnectivity", "konnectivity"
	socketPath              = socketDir + "/socket"
	schedulerPort           = 10259
)

// A webhook with a URL counts as "controlplane". So that call too leaves from a node, and never into the host's network.
const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - {name: cluster, connection: {proxyProtocol: GRPC, transport: {uds: {udsName: %[1]q}}}}
  - {name: controlplane, connection: {proxyProtocol: GRPC, transport: {uds: {udsName: %[1]q}}}}
`

// serveNodes changes the API server's flags for dedicated nodes, and returns the user's flags with NodeRestriction added.
func (p ControlPlane) serveNodes(flags map[string]string, files *corev1.ConfigMap, extra []controlplanev1.Arg) []controlplanev1.Arg {
	files.Data[egressFile] = fmt.Sprintf(egressConfig, socketPath)
	files.Data[nodeServicesKubeconfig] = p.localKubeconfig(certs.NodeServices)
	delete(flags, "service-node-port-range")
	maps.Copy(flags, map[string]string{
		"bind-address":                    "127.0.0.1",
		"secure-port":                     strconv.Itoa(tenant.InnerAPIServerPort),
		"authorization-mode":              "Node,RBAC",
		"enable-bootstrap-token-auth":     "true",
		"kubelet-preferred-address-types": "InternalIP,ExternalIP,Hostname",
		"egress-selector-config-file":     path.Join(workload.FilesPath, egressFile),
		// No node reaches this pod's address. The Service leads to each node's relay instead.
		"endpoint-reconciler-type": "none",
	})
	return append(slices.Clone(extra), controlplanev1.Arg{Name: "enable-admission-plugins", Value: "NodeRestriction"})
}

// addNodeServices gives the API server's pod the front and the konnectivity server. Both face the outside, so they
// get none of its other keys. They come before it, so that they stop after it.
func (p ControlPlane) addNodeServices(pod *corev1.PodSpec, config string) {
	const filesVolume = "node-services"
	socket := corev1.VolumeMount{Name: socketVolume, MountPath: socketDir}
	files := append(certs.Files(p.Set.Cluster, certs.APIServerChain, certs.NodeServices), workload.ConfigFiles(config))
	pod.Volumes = append(pod.Volumes, workload.FilesVolume(filesVolume, files),
		corev1.Volume{Name: socketVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, socket)
	kubeconfig := path.Join(workload.FilesPath, nodeServicesKubeconfig)
	front := corev1.Container{Name: "front", Image: p.OwnImage, Args: append([]string{"front"}, workload.Args(map[string]string{
		"tls-cert": certs.APIServerChain.CertPath(), "tls-key": certs.APIServerChain.KeyPath(),
		"kubeconfig": kubeconfig, "service-ranges": strings.Join(p.Network.Services, ","),
	}, nil)...)}
	konnectivity := corev1.Container{
		Name: "konnectivity", Image: workload.Image(p.Settings, version.KonnectivityServer, version.Konnectivity),
		Command: []string{"/proxy-server"}, VolumeMounts: []corev1.VolumeMount{socket},
		Args: workload.Args(map[string]string{
			"mode": "grpc", "uds-name": socketPath, "delete-existing-uds-file": "true", "server-port": "0",
			"agent-bind-address": "127.0.0.1", "agent-port": strconv.Itoa(tenant.KonnectivityPort), "health-bind-address": "127.0.0.1",
			"cluster-cert": certs.APIServerChain.CertPath(), "cluster-key": certs.APIServerChain.KeyPath(), "kubeconfig": kubeconfig,
			"agent-namespace": metav1.NamespaceSystem, "agent-service-account": tenant.KonnectivityAgent,
			"authentication-audience": tenant.KonnectivityAudience, "kubeconfig-qps": "200", "kubeconfig-burst": "400",
			// A kubelet may accept connections only from its own machine, and only a ready node reaches pods.
			"proxy-strategies": "destHost,defaultRoute,default",
			// Otherwise requests would go on for an hour to the agent of a node that has died.
			"keepalive-time": "30s",
		}, nil),
	}
	for _, helper := range []corev1.Container{front, konnectivity} {
		helper = workload.Restricted(workload.Sized(helper, corev1.ResourceRequirements{}, "5m", "24Mi"))
		helper.VolumeMounts = append(helper.VolumeMounts, workload.FilesMount(filesVolume))
		pod.Containers = slices.Insert(pod.Containers, len(pod.Containers)-1, helper)
	}
}

// controlNodes changes the controller manager's flags for dedicated nodes.
func controlNodes(flags map[string]string, network clusters.Network) {
	maps.Copy(flags, map[string]string{
		"controllers":              "*,bootstrapsigner,tokencleaner",
		"allocate-node-cidrs":      "true",
		"cluster-cidr":             strings.Join(network.Pods, ","),
		"service-cluster-ip-range": strings.Join(network.Services, ","),
		// It must be there, and hold no plugin.
		"flex-volume-plugin-dir": path.Join(workload.FilesPath, string(certs.Scheduler)),
	})
}

func (p ControlPlane) scheduler(kubernetes string) corev1.Container {
	scheduler := corev1.Container{
		Name: string(tenant.Scheduler), Image: workload.Image(p.Settings, "kube-scheduler", kubernetes),
		Command: []string{"/usr/local/bin/kube-scheduler"},
		Args: workload.Args(withLease(map[string]string{
			"kubeconfig": path.Join(workload.FilesPath, schedulerKubeconfig), "profiling": "false",
			"tls-cert-file": certs.Scheduler.CertPath(), "tls-private-key-file": certs.Scheduler.KeyPath(),
		}), nil),
	}
	return controller(workload.Sized(scheduler, corev1.ResourceRequirements{}, "10m", "32Mi"), schedulerPort)
}
