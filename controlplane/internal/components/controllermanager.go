package components

import (
	"path"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	controllerManagerPort = 10257
	kubeconfigFile        = "kubeconfig"
	// The host does the work of the controllers that are turned off.
	tenantControllers = "*,-nodeipam,-nodelifecycle,-persistentvolume-binder,-persistentvolume-expander,-attachdetach,-ttl"
)

// GoneAtFile is beside the controller manager's kubeconfig. It has a time at which that had no pod.
const GoneAtFile = "gone-at"

// ControllerManager returns its Deployment, and the ConfigMap that the pods mount.
func (p ControlPlane) ControllerManager() (*appsv1.Deployment, *corev1.ConfigMap) {
	server := "https://" + p.Set.Cluster.ServiceHost(tenant.APIServer)
	config := &corev1.ConfigMap{
		ObjectMeta: p.Set.Meta(p.Set.Cluster.ObjectName(tenant.ControllerManager)),
		Data:       map[string]string{kubeconfigFile: kubeconfigWithFiles(server, certs.ControllerManager)},
	}
	if gone := p.State.Stop.ControllersGoneAt; !gone.IsZero() {
		config.Data[GoneAtFile] = gone.UTC().Format(time.RFC3339)
	}
	settings, kubernetes := p.Settings, p.State.Versions.ForControllerManager(p.Version)
	flags := controllerManagerFlags(p.Certificates.Authorities)
	pairs := []certs.Name{certs.ControllerManager, certs.ClusterCA, certs.SigningKey}
	if p.Nested.IsDedicated() {
		controlNodes(flags, p.Network)
		config.Data[schedulerKubeconfig] = kubeconfigWithFiles(server, certs.Scheduler)
		pairs = append(pairs, certs.Scheduler)
	}
	container := corev1.Container{
		Image:   workload.Image(settings, "kube-controller-manager", kubernetes),
		Command: []string{"/usr/local/bin/kube-controller-manager"},
		Args:    workload.Args(flags, settings.ControllerManager.ExtraArgs),
	}
	container = workload.Sized(container, settings.ControllerManager.Resources, "20m", "64Mi")
	pod := workload.Pod{
		Component: tenant.ControllerManager,
		Container: workload.Probed(container, corev1.URISchemeHTTPS, controllerManagerPort, "/healthz", "/healthz"),
		Files:     append(certs.Files(p.Set.Cluster, pairs...), workload.ConfigFiles(config.Name)),
		Inputs:    []string{p.Certificates.SigningKey.Signer()},
		Authority: p.Certificates.Authorities.Stamp(),
	}
	template := pod.Template(p.Set, settings)
	template.Annotations[workload.VersionAnnotation] = kubernetes
	if p.Nested.IsDedicated() {
		p.addScheduler(&template.Spec, kubernetes)
	}
	// It exits when no API server answers within ten seconds. So its pod starts beside theirs, and waits here.
	template.Spec.InitContainers = []corev1.Container{workload.Restricted(corev1.Container{
		Name: "await-api", Image: p.OwnImage, Args: []string{"await", path.Join(workload.FilesPath, kubeconfigFile)},
		Resources: container.Resources, VolumeMounts: template.Spec.Containers[0].VolumeMounts,
	})}
	deployment := workload.Deployment(p.Set, tenant.ControllerManager, p.Replicas, template)
	// The new one could do nothing while the old one has the lease.
	deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	return deployment, config
}

func controllerManagerFlags(authorities certs.Authorities) map[string]string {
	return withLease(map[string]string{
		"kubeconfig":                       path.Join(workload.FilesPath, kubeconfigFile),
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

// withLease applies to a single replica too, since its predecessor may still run on a node that the host has lost.
func withLease(flags map[string]string) map[string]string {
	flags["leader-elect-lease-duration"] = "20s"
	flags["leader-elect-renew-deadline"] = "15s"
	flags["leader-elect-retry-period"] = "3s"
	return flags
}
