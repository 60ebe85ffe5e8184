package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	// This is the shortest lifetime that Kubernetes allows, which is all that a thief would get.
	hostTokenSeconds = 600
	// A lone agent takes the Lease too, since its predecessor may live on. No one waits to take over, so it renews seldom.
	loneLeaseSeconds, standbyLeaseSeconds = 60, 20
)

func (s *scope) agentConfig(ctx context.Context, agentIP string) (tenant.Config, error) {
	ranges, rangesErr := clusters.ServiceRanges(ctx, s.Host)
	more, moreErr := clusters.MoreServiceRanges(ctx, s.Host)
	limits, err := s.agentLimits(ctx)
	tokensFrom, keyErr := certs.TokensFrom(ctx, s.Set)
	if err := cmp.Or(rangesErr, moreErr, keyErr, err); err != nil {
		return tenant.Config{}, err
	}
	config := tenant.Config{
		Version:           tenant.ConfigVersion,
		APIServerURL:      "https://" + s.Cluster.ServiceHost(tenant.APIServer),
		APIServerIP:       s.nested.Status.APIServerIP,
		AgentHost:         s.Cluster.ServiceHost(tenant.Agent),
		AgentIP:           agentIP,
		StatsNamespace:    s.options.Namespace,
		ServiceDomain:     clusters.ServiceDomain(s.cluster),
		Image:             s.options.AgentImage,
		Namespace:         s.Cluster.Namespace,
		Ledger:            s.ledgerName(),
		ConfigMap:         s.agentMeta().Name,
		Limits:            limits,
		TokensFrom:        tokensFrom,
		Lease:             s.agentMeta().Name,
		LeaseSeconds:      loneLeaseSeconds,
		WokeAt:            s.plane.Status.LastWakeTime.UTC(),
		Restored:          s.plane.Status.LastRestoreTime.UTC(),
		ServiceRanges:     ranges,
		MoreServiceRanges: more,
		HostAssignsUsers:  s.Host.AssignsUsers,
	}
	if len(s.plane.Spec.ImagePullSecrets) > 0 {
		config.PrivateRepositories = s.ownRepositories()
	}
	if lifecycle := s.nested.Spec.Lifecycle; lifecycle.DependsOnActivity() {
		config.Activity = &tenant.ActivitySettings{IgnoredUsers: lifecycle.IgnoredUsers}
	}
	if s.hasStandby() {
		config.LeaseSeconds = standbyLeaseSeconds
	}
	return config, nil
}

func (s *scope) agentConfigMap(config tenant.Config) *corev1.ConfigMap {
	content, _ := json.Marshal(config) // It is made of API types.
	return &corev1.ConfigMap{ObjectMeta: s.agentMeta(), Data: map[string]string{tenant.ConfigKey: string(content)}}
}

func (s *scope) agentDeployment(config tenant.Config, account *corev1.ServiceAccount, authority string) *appsv1.Deployment {
	config.Limits, config.TokensFrom = tenant.Limits{}, 0 // They need no restart.
	token, tokenMount := hostToken()
	container := corev1.Container{
		Image: s.options.AgentImage,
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
	container = workload.Sized(container, s.nested.Spec.Agent.Resources, "20m", "48Mi")
	settings := s.plane.Spec.NestedControlPlaneSettings
	settings.Placement = s.policy.PlaceControlPlane(settings.Placement)
	template := workload.Pod{
		Component: tenant.Agent,
		Container: workload.Probed(container, corev1.URISchemeHTTP, tenant.AgentProbePort, "/readyz", "/healthz"),
		Files:     append(certs.Files(s.Cluster, certs.Agent), workload.ConfigFiles(config.ConfigMap)),
		// A ServiceAccount that was made again does not accept the old one's token.
		Inputs:    []string{s.agentConfigMap(config).Data[tenant.ConfigKey], string(account.UID)},
		Authority: authority,
	}.Template(s.Set, settings)
	template.Spec.ServiceAccountName = account.Name
	template.Spec.Volumes = append(template.Spec.Volumes, token)
	deployment := workload.Deployment(s.Set, tenant.Agent, max(s.nested.Spec.Agent.Replicas, 1), template)
	// Agents with different settings could both sync.
	deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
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
