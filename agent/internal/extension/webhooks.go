package extension

import (
	"fmt"
	"net"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apply "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"

	"nestling.example/nestling/tenant"
)

// The agent's paths that the tenant's API server calls.
const (
	DebuggersPath  = "/admit/debuggers"
	DiscoveryPath  = "/admit/discovery"
	HandOverPath   = "/admit/metrics-api"
	IngressesPath  = "/admit/ingresses"
	NamespacesPath = "/admit/namespaces"
	PodsPath       = "/admit/pods"
	ServicesPath   = "/admit/services"
	VolumesPath    = "/admit/volumes"
)

const (
	webhooksName = "nestling"
	// A webhook that reads only the agent's caches gets the short timeout.
	webhookTimeoutSeconds, shortTimeoutSeconds = 20, 2

	create, update = admissionv1.Create, admissionv1.Update
)

// webhooks builds the agent's entries for the tenant's API server. Unless one says otherwise, it has no side effects and
// is skipped while the agent is down.
type webhooks struct {
	agentHost string
	trust     []byte
}

func (w webhooks) mutating() *apply.MutatingWebhookConfigurationApplyConfiguration {
	hook := func(name, path string, timeout int32) *apply.MutatingWebhookApplyConfiguration {
		return apply.MutatingWebhook().WithName(name + "." + tenant.Domain).WithClientConfig(w.clientConfig(path)).
			WithAdmissionReviewVersions("v1").WithTimeoutSeconds(timeout).
			WithSideEffects(admissionv1.SideEffectClassNone).WithFailurePolicy(admissionv1.Ignore)
	}
	// This leaves out the API server's own groups, and the agent's, which serves no OpenAPI document.
	discovery := hook("discovery", DiscoveryPath, discoveryTimeoutSeconds+2).
		WithRules(on("apiservices/status", update).WithAPIGroups("apiregistration.k8s.io")).
		WithMatchConditions(when("becomes-available", fmt.Sprintf(
			"!(object.spec.?service.?name.orValue('') in ['', %q]) && [oldObject, object].map(o, "+
				"o.?status.?conditions.orValue([]).exists(c, c.type == 'Available' && c.status == 'True')) == [false, true]",
			tenant.MetricsService)))
	handOver := hook("metrics", HandOverPath, webhookTimeoutSeconds).
		WithRules(on("apiservices", update).WithAPIGroups("apiregistration.k8s.io")).
		WithMatchConditions(when("leaves-the-agent", fmt.Sprintf(
			"request.name == %q && [oldObject, object].map(o, o.spec.?service.?name.orValue('') == %q) == [true, false]",
			metricsAPIName, tenant.MetricsService)))
	// Without the condition, a Service's finalizers could not be removed while the agent is down.
	services := hook("services", ServicesPath, webhookTimeoutSeconds).
		WithRules(on("services", create, update).WithAPIGroups("")).
		WithMatchConditions(when("spec-changes", "oldObject == null || object.spec != oldObject.spec || "+
			"object.spec.type == 'LoadBalancer' && object.metadata.?annotations != oldObject.metadata.?annotations")).
		WithSideEffects(admissionv1.SideEffectClassNoneOnDryRun).WithFailurePolicy(admissionv1.Fail).
		WithReinvocationPolicy(admissionv1.IfNeededReinvocationPolicy)
	return apply.MutatingWebhookConfiguration(webhooksName).WithWebhooks(discovery, handOver, services)
}

func (w webhooks) validating() *apply.ValidatingWebhookConfigurationApplyConfiguration {
	hook := func(name, path string, timeout int32) *apply.ValidatingWebhookApplyConfiguration {
		return apply.ValidatingWebhook().WithName(name + "." + tenant.Domain).WithClientConfig(w.clientConfig(path)).
			WithAdmissionReviewVersions("v1").WithTimeoutSeconds(timeout).
			WithSideEffects(admissionv1.SideEffectClassNone).WithFailurePolicy(admissionv1.Ignore)
	}
	// The agent checks each container again before it sends it.
	debuggers := hook("debuggers", DebuggersPath, webhookTimeoutSeconds).WithRules(on("pods/ephemeralcontainers", update).WithAPIGroups(""))
	ingresses := hook("ingresses", IngressesPath, shortTimeoutSeconds).
		WithRules(on("ingresses", create, update).WithAPIGroups("networking.k8s.io"))
	// One that is stored while the agent is down waits for room, and its pods say so.
	namespaces := hook("namespaces", NamespacesPath, shortTimeoutSeconds).WithRules(on("namespaces", create).WithAPIGroups(""))
	workloads := on("cronjobs", create, update).WithResources("daemonsets", "deployments", "jobs", "replicasets", "statefulsets")
	// The tools that show a warning, such as kubectl and Helm, name themselves. A controller's many pods need not wait for one.
	pods := hook("pods", PodsPath, shortTimeoutSeconds).
		WithRules(on("pods", create).WithAPIGroups(""), workloads.WithAPIGroups("apps", "batch")).
		WithMatchConditions(when("from-a-tool", "request.kind.kind == 'Pod' ? has(dyn(request.options).fieldManager) : "+
			"!request.userInfo.username.startsWith('system:serviceaccount:kube-system:')"))
	// If this were skipped, the tenant would show Retain for a volume that goes with its Cluster.
	volumes := hook("volumes", VolumesPath, webhookTimeoutSeconds).
		WithRules(on("persistentvolumes", update).WithAPIGroups("")).
		WithObjectSelector(metaapply.LabelSelector().WithMatchExpressions(
			metaapply.LabelSelectorRequirement().WithKey(tenant.Label).WithOperator(metav1.LabelSelectorOpExists))).
		WithMatchConditions(when("starts-to-retain",
			"oldObject.spec.persistentVolumeReclaimPolicy == 'Delete' && object.spec.persistentVolumeReclaimPolicy != 'Delete'")).
		WithSideEffects(admissionv1.SideEffectClassNoneOnDryRun).WithFailurePolicy(admissionv1.Fail)
	return apply.ValidatingWebhookConfiguration(webhooksName).WithWebhooks(debuggers, ingresses, namespaces, pods, volumes)
}

func (w webhooks) clientConfig(path string) *apply.WebhookClientConfigApplyConfiguration {
	address := "https://" + net.JoinHostPort(w.agentHost, strconv.Itoa(tenant.AgentPort)) + path
	return apply.WebhookClientConfig().WithURL(address).WithCABundle(w.trust...)
}

func on(resource string, operations ...admissionv1.OperationType) *apply.RuleWithOperationsApplyConfiguration {
	return apply.RuleWithOperations().WithAPIVersions("v1").WithResources(resource).WithOperations(operations...)
}

func when(name, expression string) *apply.MatchConditionApplyConfiguration {
	return apply.MatchCondition().WithName(name).WithExpression(expression)
}
