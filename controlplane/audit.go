package controlplane

import (
	"fmt"
	"maps"
	"path"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/internal/apiconfig"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const activityPolicy, activityWebhook = "activity-policy.json", "activity.kubeconfig"

const activityKubeconfig = `apiVersion: v1
kind: Config
current-context: agent
contexts: [{name: agent, context: {cluster: agent, user: agent}}]
clusters: [{name: agent, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: agent, user: {client-certificate: %q, client-key: %q}}]
`

// auditToAgent has the API server tell the agent of each request, with two more files in its ConfigMap.
func (a *actor) auditToAgent(flags map[string]string, files *corev1.ConfigMap) {
	files.Data[activityPolicy] = string(apiconfig.WithActivity(a.inputs.copies[auditInput], a.Cluster.ID()))
	files.Data[activityWebhook] = fmt.Sprintf(activityKubeconfig, "https://"+a.agentAddress()+tenant.AuditPath,
		certs.ClusterCA.TrustPath(), certs.KubeletClient.CertPath(), certs.KubeletClient.KeyPath())
	maps.Copy(flags, map[string]string{
		"audit-policy-file":            path.Join(workload.FilesPath, activityPolicy),
		"audit-webhook-config-file":    path.Join(workload.FilesPath, activityWebhook),
		"audit-webhook-batch-max-wait": "1s",
		// The agent stops first for a sleep, and the API server must not wait for it.
		"audit-webhook-initial-backoff": "100ms",
		// The user's policy may ask for whole objects, and the agent takes no large request.
		"audit-webhook-truncate-enabled":        "true",
		"audit-webhook-truncate-max-batch-size": "1048576",
	})
}
