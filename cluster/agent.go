package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/rollout"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	agentConfigFile = "config.json"
	// This is the shortest lifetime that Kubernetes allows, which is all that a thief would get.
	hostTokenSeconds = 600
)

func (s *scope) ensureAgent(ctx context.Context) error {
	reason, stopped := s.whyStopped()
	if s.noPlane != nil || !conditions.IsTrue(s.plane, controlplanev1.CertificatesAvailableCondition) {
		// A restore that brings back lost keys waits for the agent to stop.
		if stopped != nil {
			return cmp.Or(s.Prune(ctx, &appsv1.Deployment{ObjectMeta: s.agentMeta()}), stopped)
		}
		return cmp.Or(s.noPlane, report.Waiting("WaitingForCertificates", "waiting for the control plane's certificates"))
	}
	authorities, err := s.ensureAgentCertificate(ctx)
	if err != nil {
		return fmt.Errorf("issue the agent's certificate: %w", err)
	}
	config, err := s.agentConfig(ctx)
	if err != nil {
		return err
	}
	account := &corev1.ServiceAccount{ObjectMeta: s.agentMeta(), AutomountServiceAccountToken: new(false)}
	service := workload.Service(s.Set, tenant.Agent, workload.Port("kubelet", tenant.AgentPort, tenant.AgentPort))
	// The API server needs a lone agent for its own Service, and must not wait for the next readiness probe.
	service.Spec.PublishNotReadyAddresses = !s.hasStandby()
	if err := cmp.Or(s.Apply(ctx, account, s.ledgerRole(), s.ledgerBinding(), config, service), s.ensureLease(ctx)); err != nil {
		return err
	}
	if reason != controlplanev1.MovedReason {
		if err := s.Apply(ctx, s.agentClusterBinding()); err != nil {
			return err
		}
	}
	deployment := s.agentDeployment(config, account, authorities.Stamp())
	if stopped != nil {
		deployment.Spec.Replicas = new(int32(0))
	}
	if err := cmp.Or(s.rollAgent(ctx, deployment), stopped); err != nil {
		return err
	}
	if deployment.Status.ReadyReplicas == 0 && !conditions.IsTrue(s.plane, controlplanev1.APIServerAvailableCondition) {
		return report.Waiting("WaitingForAPIServer", "waiting for the API server")
	}
	return workload.Available(ctx, s.Set, tenant.Agent, deployment)
}

func (s *scope) hasStandby() bool { return s.nested.Spec.Agent.Replicas > 1 }

// ensureLease makes the Lease for the agents, since a right to create one could not be limited to its name.
func (s *scope) ensureLease(ctx context.Context) error {
	if !s.hasStandby() {
		return nil
	}
	lease := &coordinationv1.Lease{ObjectMeta: s.agentMeta()}
	if found, err := s.Uncached().Load(ctx, lease); err != nil || found {
		return err
	}
	return s.Save(ctx, lease)
}

func (s *scope) rollAgent(ctx context.Context, deployment *appsv1.Deployment) error {
	held, err := s.options.Gate.Apply(ctx, s.Set, deployment)
	if err != nil {
		return err
	}
	var outdated error
	if held {
		outdated = rollout.ErrWaiting
	}
	s.pass.Record(infrav1.AgentCurrentCondition, outdated)
	return workload.Protect(ctx, s.Set, tenant.Agent, *deployment.Spec.Replicas)
}

func (s *scope) ensureAgentCertificate(ctx context.Context) (certs.Authorities, error) {
	authorities, err := certs.LoadAuthorities(ctx, s.Set)
	if err != nil {
		return nil, err
	}
	if err := authorities.AwaitTrust(ctx, s.Set); err != nil {
		return nil, err
	}
	issued, err := authorities.Ensure(ctx, s.Set, s.plane.Spec.Certificates, certs.ForAgent(s.Cluster))
	s.pass.WakeAt(issued.RecheckAt)
	return authorities, err
}

func (s *scope) agentMeta() metav1.ObjectMeta { return s.Meta(s.Cluster.ObjectName(tenant.Agent)) }

func (s *scope) agentConfig(ctx context.Context) (*corev1.ConfigMap, error) {
	ranges, rangesErr := clusters.ServiceRanges(ctx, s)
	limits, err := s.agentLimits(ctx)
	if err := cmp.Or(rangesErr, err); err != nil {
		return nil, err
	}
	config := tenant.Config{
		Version:       tenant.ConfigVersion,
		APIServerURL:  "https://" + s.Cluster.ServiceHost(tenant.APIServer),
		APIServerIP:   s.nested.Status.APIServerIP,
		AgentHost:     s.Cluster.ServiceHost(tenant.Agent),
		ServiceDomain: clusters.ServiceDomain(s.cluster),
		Image:         s.options.AgentImage,
		Namespace:     s.Cluster.Namespace,
		Ledger:        s.ledgerName(),
		Limits:        limits,
		Slept:         s.plane.Status.LastSleepTime.UTC(),
		Restored:      s.plane.Status.LastRestoreTime.UTC(),
		ServiceRanges: ranges,
	}
	if s.hasStandby() {
		config.Lease = s.agentMeta().Name
	}
	content, err := json.Marshal(config)
	return &corev1.ConfigMap{ObjectMeta: s.agentMeta(), Data: map[string]string{agentConfigFile: string(content)}}, err
}

func (s *scope) agentDeployment(config *corev1.ConfigMap, account *corev1.ServiceAccount, authority string) *appsv1.Deployment {
	token, tokenMount := hostToken()
	container := corev1.Container{
		Image: s.options.AgentImage,
		Args: append([]string{"agent"}, workload.Args(map[string]string{
			"config":         path.Join(workload.FilesPath, agentConfigFile),
			"tls-cert":       certs.Agent.CertPath(),
			"tls-key":        certs.Agent.KeyPath(),
			"front-proxy-ca": certs.FrontProxyCA.TrustPath(),
			"ca":             certs.ClusterCA.TrustPath(),
		}, nil)...),
		Resources:    workload.Resources(s.nested.Spec.Agent.Resources, "20m", "48Mi"),
		VolumeMounts: []corev1.VolumeMount{tokenMount},
		Env:          []corev1.EnvVar{workload.FieldEnv("POD_IP", "status.podIP")},
	}
	settings := s.plane.Spec.NestedControlPlaneSettings
	settings.Placement = s.policy.PlaceControlPlane(settings.Placement)
	template := workload.Pod{
		Component: tenant.Agent,
		Container: workload.Probed(container, corev1.URISchemeHTTP, tenant.AgentProbePort, "/readyz", "/healthz"),
		Files:     append(certs.Files(s.Cluster, certs.Agent), workload.ConfigFiles(config.Name)),
		// A ServiceAccount that was made again does not accept the old one's token.
		Inputs:    []string{config.Data[agentConfigFile], string(account.UID)},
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
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: corev1.ServiceAccountTokenKey, ExpirationSeconds: new(int64(hostTokenSeconds))}},
		workload.ConfigFiles("kube-root-ca.crt"),
	}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}},
		corev1.VolumeMount{Name: name, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount", ReadOnly: true}
}
