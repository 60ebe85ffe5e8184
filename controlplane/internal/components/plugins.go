package components

import (
	"fmt"
	"net"
	"path"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	admissionFile = "admission.yaml"
	webhookUsers  = "webhooks.kubeconfig"
)

// The warnings tell the tenant's users, as they apply a workload, what the host is going to refuse.
const admissionConfig = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: MutatingAdmissionWebhook
    configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
  - name: ValidatingAdmissionWebhook
    configuration: {apiVersion: apiserver.config.k8s.io/v1, kind: WebhookAdmissionConfiguration, kubeConfigFile: %[1]q}
  - name: PodSecurity
    configuration: {apiVersion: pod-security.admission.config.k8s.io/v1, kind: PodSecurityConfiguration, defaults: {warn: %[2]s}}
`

// The API server presents its certificate to the agent's webhooks, and to no others.
const webhookKubeconfig = `apiVersion: v1
kind: Config
users:
  - name: %q
    user: {client-certificate: %q, client-key: %q}
`

func (p ControlPlane) admissionPlugins() *corev1.ConfigMap {
	level := p.Policy.SecurityLevel(p.Nested.Spec.Workloads.PodSecurity)
	if p.Nested.IsDedicated() {
		level = "privileged"
	}
	return &corev1.ConfigMap{ObjectMeta: p.Set.Meta(p.Set.Cluster.ObjectName(tenant.APIServer)), Data: map[string]string{
		admissionFile: fmt.Sprintf(admissionConfig, path.Join(workload.FilesPath, webhookUsers), level),
		webhookUsers:  fmt.Sprintf(webhookKubeconfig, p.agentAddress(), certs.KubeletClient.CertPath(), certs.KubeletClient.KeyPath()),
	}}
}

func (p ControlPlane) agentAddress() string {
	return net.JoinHostPort(p.Set.Cluster.ServiceHost(tenant.Agent), strconv.Itoa(tenant.AgentPort))
}
