package components

import (
	"maps"
	"path"

	corev1 "k8s.io/api/core/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/internal/apiconfig"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const activityPolicy, activityWebhook = "activity-policy.json", "activity.kubeconfig"

// auditToAgent has the API server tell the agent of each request, with two more files in its ConfigMap.
func (p ControlPlane) auditToAgent(flags map[string]string, files *corev1.ConfigMap) {
	files.Data[activityPolicy] = string(apiconfig.WithActivity(p.Inputs.Files[inputs.Audit], p.Set.Cluster.ID()))
	agent := clientcmdapi.Cluster{Server: "https://" + p.agentAddress() + tenant.AuditPath}
	files.Data[activityWebhook] = kubeconfigWithFiles(agent, certs.KubeletClient)
	maps.Copy(flags, map[string]string{
		"audit-policy-file":            path.Join(workload.FilesPath, activityPolicy),
		"audit-webhook-config-file":    path.Join(workload.FilesPath, activityWebhook),
		"audit-webhook-batch-max-wait": "1s",
		// An API server that is stopping must not wait for an agent that is away.
		"audit-webhook-initial-backoff": "100ms",
		// The user's policy may ask for whole objects, and the agent takes no large request.
		"audit-webhook-truncate-enabled":        "true",
		"audit-webhook-truncate-max-batch-size": "1048576",
	})
}
