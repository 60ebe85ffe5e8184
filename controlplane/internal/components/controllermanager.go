package components

import (
	"path"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	controllerManagerPort       = 10257
	controllerManagerKubeconfig = "controller-manager.kubeconfig"
	// controllersVolume has the CA's key, so the API server does not mount it.
	controllersVolume = "controllers"
	// The host does the work of the controllers that are turned off.
	tenantControllers = "*,-nodeipam,-nodelifecycle,-persistentvolume-binder,-persistentvolume-expander,-attachdetach,-ttl"
)

// addControllers gives the API server's pod the controller manager, and the scheduler of dedicated nodes. The containers that it
// has become sidecars, so the kubelet starts the controllers once the API server is ready, and stops them first.
func (p ControlPlane) addControllers(pod *corev1.PodSpec, config *corev1.ConfigMap, kubernetes string) {
	for _, sidecar := range pod.Containers {
		sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		pod.InitContainers = append(pod.InitContainers, sidecar)
	}
	flags := controllerManagerFlags(p.Certificates.Authorities)
	pairs := []certs.Name{certs.ControllerManager, certs.ClusterCA, certs.SigningKey}
	config.Data[controllerManagerKubeconfig] = p.localKubeconfig(certs.ControllerManager)
	var scheduler []corev1.Container
	if p.Nested.IsDedicated() {
		controlNodes(flags, p.Network)
		config.Data[schedulerKubeconfig] = p.localKubeconfig(certs.Scheduler)
		pairs, scheduler = append(pairs, certs.Scheduler), append(scheduler, p.scheduler(kubernetes))
	}
	manager := corev1.Container{
		Name:    string(tenant.ControllerManager),
		Image:   workload.Image(p.Settings, "kube-controller-manager", kubernetes),
		Command: []string{"/usr/local/bin/kube-controller-manager"},
		Args:    workload.Args(flags, p.Settings.ControllerManager.ExtraArgs),
	}
	manager = controller(workload.Sized(manager, p.Settings.ControllerManager.Resources, "20m", "64Mi"), controllerManagerPort)
	files := append(certs.Files(p.Set.Cluster, pairs...), workload.ConfigFiles(config.Name))
	// If the CA's key is lost, the API server must still start.
	for _, source := range files {
		if source.Secret != nil && source.Secret.Name == certs.ClusterCA.Secret(p.Set.Cluster) {
			source.Secret.Optional = new(true)
		}
	}
	pod.Containers = append([]corev1.Container{manager}, scheduler...)
	pod.Volumes = append(pod.Volumes, workload.FilesVolume(controllersVolume, files))
}

// controller gives a container no readiness probe, whose failure would take the API server out of its Service.
func controller(container corev1.Container, port int32) corev1.Container {
	container = workload.Restricted(workload.Probed(container, corev1.URISchemeHTTPS, port, "/healthz", "/healthz"))
	container.ReadinessProbe, container.VolumeMounts = nil, []corev1.VolumeMount{workload.FilesMount(controllersVolume)}
	return container
}

func controllerManagerFlags(authorities certs.Authorities) map[string]string {
	return withLease(map[string]string{
		"kubeconfig":                       path.Join(workload.FilesPath, controllerManagerKubeconfig),
		"controllers":                      tenantControllers,
		"use-service-account-credentials":  "true",
		"root-ca-file":                     certs.ClusterCA.TrustPath(),
		"cluster-signing-cert-file":        authorities.SignerPath(),
		"cluster-signing-key-file":         certs.ClusterCA.KeyPath(),
		"service-account-private-key-file": certs.SigningKey.KeyPath(),
		"profiling":                        "false",
		// Only its probes call it. Without these it would spend its first moments on two RSA keys.
		"tls-cert-file":        certs.ControllerManager.CertPath(),
		"tls-private-key-file": certs.ControllerManager.KeyPath(),
		// At the stock rate, starting its controllers takes five seconds longer.
		"kube-api-qps":   "500",
		"kube-api-burst": "500",
	})
}

// withLease applies to a single replica too, since its predecessor runs on during a rollout, or on a node that the host has lost.
func withLease(flags map[string]string) map[string]string {
	flags["leader-elect-lease-duration"] = "20s"
	flags["leader-elect-renew-deadline"] = "15s"
	flags["leader-elect-retry-period"] = "3s"
	return flags
}
