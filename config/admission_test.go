package config_test

import (
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/admission"
)

// These tests cover the constants that are shared. One that a package keeps to itself is tested in that package's manifests_test.go.

func TestAHostAcceptsTheExpressionsOfEveryPolicy(t *testing.T) {
	var names []string
	for _, policy := range admission.Shipped(t, admission.Policies) {
		admission.Compile(t, policy.Object)
		names = append(names, policy.GetName())
	}
	admission.Repeats(t, "ValidatingAdmissionPolicyBinding/", `policyName:([-\w]+)`, names...)
}

func TestAdmissionReadsOnlyKeysThatNestlingWrites(t *testing.T) {
	domain := regexp.QuoteMeta(tenant.Domain)
	admission.Repeats(t, admission.All, `[^.](`+domain+`/[-\w]+)`,
		tenant.Label, tenant.SourceUIDAnnotation, tenant.ReclaimAnnotation, report.Finalizer,
		// The packages namespaces, teardown and addons test these.
		tenant.Domain+"/hostnames", tenant.Domain+"/retains", tenant.Domain+"/propagation")
	admission.Repeats(t, admission.All, `([-\w.]*nestling[-\w.]*/)`, tenant.Domain+"/", tenant.LimitAnnotation(""))
	admission.Repeats(t, admission.All, `key:(\S+) operator:`, tenant.Label)

	var requests []string
	for _, key := range []string{
		controlplanev1.RotateCAAnnotation, controlplanev1.RotateSigningKeyAnnotation,
		controlplanev1.PrepareMoveAnnotation, controlplanev1.RestoreAnnotation,
	} {
		requests = append(requests, strings.TrimPrefix(key, tenant.Domain+"/"))
	}
	admission.Repeats(t, admission.Webhooks, `\[([^\[\]]*)\]\.map\(name, '`+domain+`/' \+ name\)`, requests...)
}

func TestAdmissionKnowsAnAgentAndTheManagerByTheirNames(t *testing.T) {
	agent := "-" + string(tenant.Agent)
	admission.Repeats(t, admission.All, `username\.endsWith\('(.*?)'\)`, agent)
	admission.Repeats(t, admission.Webhooks, `username\.matches\('.*?\((.*?)\)`, config.ManagerName+"|.+"+agent)
	admission.Repeats(t, admission.Webhooks, `service:map\[name:(\S+)`, config.ManagerName)
	admission.Repeats(t, admission.Webhooks, `service:map\[name:\S+ namespace:(\S+)`, config.Namespace)
}

func TestAdmissionRepeatsTheNamesOfHostObjects(t *testing.T) {
	admission.Repeats(t, admission.Pods, `serviceAccountName == '(.*?)'`, tenant.WorkloadAccount)
	admission.Repeats(t, admission.Pods, `priorityClassName\.orValue\(''\) == '(.*?)'`, tenant.WorkloadPriority)
	admission.Repeats(t, "PriorityClass/", `\bname:([-\w]+)`, tenant.WorkloadPriority, tenant.ControlPlanePriority)
	admission.Repeats(t, admission.Policies, `(?:variables\.tenant|/tenant'\]) \+ '(.*?)'`, tenant.ID("").Prefix())
	admission.Repeats(t, admission.Policies, `'ConfigMap' && object\.metadata\.name == '(.*?)'`, tenant.PoliciesConfigMap)
}

func TestAdmissionRepeatsWhatAnAgentMayWrite(t *testing.T) {
	admission.Repeats(t, admission.Policies, `'ConfigMap' && .*? \? \[(.*?)\]`, tenant.ManagedByLabel)
	admission.Repeats(t, admission.Policies, `'EndpointSlice' \? \[(.*?)\]`, discoveryv1.LabelServiceName, discoveryv1.LabelManagedBy)
	admission.Repeats(t, admission.Policies, `object\.type in \[(.*?)\]`, string(corev1.SecretTypeOpaque), string(corev1.SecretTypeTLS),
		string(corev1.SecretTypeDockerConfigJson), string(corev1.SecretTypeDockercfg))
	admission.Repeats(t, admission.Webhooks, `resources:\[(\w+routes.*?)\]`, tenant.HTTPRoutes, tenant.GRPCRoutes, tenant.TLSRoutes)
}
