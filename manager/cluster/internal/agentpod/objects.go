package agentpod

import (
	"path"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/cluster/internal/effective"
	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/tenant"
)

// hostTokenSeconds is the shortest lifetime that Kubernetes allows, so a stolen token is soon useless.
const hostTokenSeconds = 600

func agentService(t parts.Tenant) *corev1.Service {
	port := func(name string, number int32) corev1.ServicePort { return workload.Port(name, number, number) }
	service := workload.Service(t.Set, tenant.Agent, port("kubelet", tenant.AgentPort),
		port("probes", tenant.AgentProbePort), port("open", tenant.AgentOpenPort), port("fenced", tenant.AgentFencedPort))
	// The API server needs a lone agent for its own Service, and must not wait for the next readiness probe. Later
	// this would keep an agent on a lost node in the Service, beside its successor.
	service.Spec.PublishNotReadyAddresses = !hasStandby(t) && !conditions.IsTrue(t.Nested, infrav1.AgentAvailableCondition)
	return service
}

func agentDeployment(
	t parts.Tenant, config effective.Config, settings tenant.Config, account *corev1.ServiceAccount, authority string,
) *appsv1.Deployment {
	// These need no restart.
	settings.Limits, settings.TokensFrom = tenant.Limits{}, 0
	settings.Asleep, settings.IsIdle, settings.WokeAt = false, false, time.Time{}
	token, tokenMount := hostToken()
	container := corev1.Container{
		Image: config.Installation.AgentImage,
		Args: append([]string{"agent"}, workload.Args(map[string]string{
			"config":         path.Join(workload.FilesPath, tenant.ConfigKey),
			"tls-cert":       certs.Agent.CertPath(),
			"tls-key":        certs.Agent.KeyPath(),
			"front-proxy-ca": certs.FrontProxyCA.TrustPath(),
			"ca":             certs.ClusterCA.TrustPath(),
		}, nil)...),
		VolumeMounts: []corev1.VolumeMount{tokenMount},
		Env:          []corev1.EnvVar{workload.FieldEnv("POD_IP", "status.podIP")},
	}
	container = workload.Sized(container, t.Nested.Spec.Agent.Resources, "20m", "48Mi")
	plane := t.Plane.Spec.NestedControlPlaneSettings
	plane.Placement = config.Policy.PlaceControlPlane(plane.Placement)
	template := workload.Pod{
		Component: tenant.Agent,
		Container: workload.Probed(container, corev1.URISchemeHTTP, tenant.AgentProbePort, "/readyz", "/healthz"),
		Files:     append(certs.Files(t.Set.Cluster, certs.Agent), workload.ConfigFiles(settings.ConfigMap)),
		// A ServiceAccount that was made again does not accept the old one's token.
		Inputs:    []string{encode(settings), string(account.UID)},
		Authority: authority,
	}.Template(t.Set, plane)
	template.Spec.ServiceAccountName = account.Name
	template.Spec.Volumes = append(template.Spec.Volumes, token)
	deployment := workload.Deployment(t.Set, tenant.Agent, max(t.Nested.Spec.Agent.Replicas, 1), template)
	// Agents with different settings could both sync.
	deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	if t.WhyStopped() != nil && t.Plane.Status.Stopping == "" {
		deployment.Spec.Replicas = new(int32(0))
	}
	return deployment
}

// hostToken is the usual in-cluster mount, with a token that expires sooner.
func hostToken() (corev1.Volume, corev1.VolumeMount) {
	const name = "host-token"
	sources := []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
			Path: corev1.ServiceAccountTokenKey, ExpirationSeconds: new(int64(hostTokenSeconds)),
		}},
		workload.ConfigFiles("kube-root-ca.crt"),
	}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}},
		corev1.VolumeMount{Name: name, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true}
}
