package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/gomega"

	"nestling.example/nestling/internal/helm"
)

func TestAnAddonsJobRunsOnceForEachSpec(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	home, name := dev.home, unique("jobs")
	// Another controller manages these Jobs, so that the test decides how they end.
	job := func(name, command, more string) string {
		return fmt.Sprintf(`---
			{apiVersion: batch/v1, kind: Job, metadata: {name: %s, namespace: %s}, spec: {managedBy: example.com/test, %s
			  template: {spec: {restartPolicy: Never, containers: [{name: c, image: app.test/app, command: [%s]}]}}}}
			`, name, dev.namespace, more, command)
	}
	const command, deletesItself = "{.spec.template.spec.containers[0].command[0]}", "ttlSecondsAfterFinished: 0,"
	source := func(once, kept, value string) string {
		return job("once", once, deletesItself) + job("kept", kept, "") + configMap(dev.namespace, "marker", value)
	}
	addon := home.installManifest(name, source("one", "one", "a"), "")
	dev.await("job/kept", command, "one")
	dev.awaitExists("job/once")
	dev.kubectl("patch", "job/kept", "--subresource=status", "--type=merge", "-p", `{"status": {"startTime": "2026-01-01T00:00:00Z"}}`)
	dev.kubectl("patch", "job/once", "--subresource=status", "--type=merge", "-p", `{"status": {
		"startTime": "2026-01-01T00:00:00Z", "completionTime": "2026-01-01T00:00:00Z", "succeeded": 1,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"},
		  {"type": "Complete", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`)
	dev.awaitGone("job/once")
	home.awaitCondition(addon, "Ready", "kept is not ready: Job in progress")

	home.setSource(name, source("one", "two", "b"))
	dev.await("job/kept", command, "two")
	dev.await("configmap/marker", "{.data.k}", "b")
	dev.Expect(dev.exists("job/once")).To(gomega.BeFalse(), "a Job that has run is there again")

	kept := dev.identity("job/kept")
	home.setSource(name, job("kept", "three", "parallelism: -1,"))
	home.awaitCondition(addon, "Ready", "the cluster refuses Job")
	dev.Expect(dev.identity("job/kept")).To(gomega.Equal(kept), "the Job after an invalid change")

	home.setSource(name, source("two", "two", "b"))
	dev.await("job/once", command, "two")
	home.kubectl("delete", addon)
}

func TestRepairLeavesWhatAControllerHasTakenOver(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t).newNamespace(unique("test"))
	addon := dev.home.installAddon(unique("shop"), fmt.Sprintf(`---
		{apiVersion: v1, kind: Pod, metadata: {name: first, namespace: %[1]s},
		  spec: {serviceAccountName: shop, containers: [{name: c, image: app.test/app}]}}
		---
		{apiVersion: v1, kind: ServiceAccount, metadata: {name: shop, namespace: %[1]s}}
		---
		{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: %[1]s}, spec: {replicas: 0,
		  selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: app.test/app}]}}}}
		---
		{apiVersion: v1, kind: Secret, metadata: {name: tls, namespace: %[1]s}, type: kubernetes.io/tls,
		  data: {tls.crt: ""}, stringData: {tls.key: "", fixed: addon}}
		---
		{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [],
		  aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}}]}}`, dev.namespace))
	role := "clusterrole/" + dev.namespace
	dev.awaitContaining(role, "{.rules}", `"pods"`)
	filled := dev.get(role, "{.metadata.resourceVersion}")

	dev.kubectl("patch", "deployment/web", "--subresource=scale", "--field-manager=autoscaler", "-p", `{"spec": {"replicas": 2}}`)
	dev.kubectl("patch", "secret/tls", "--field-manager=issuer", "-p", `{"stringData": {"tls.crt": "c", "tls.key": "k", "fixed": "x"}}`)
	dev.Eventually(func() string { return dev.secret("tls", "fixed") }).Should(gomega.Equal("addon"))
	dev.Expect(dev.secret("tls", `tls\.crt`) + dev.secret("tls", `tls\.key`)).To(gomega.Equal("ck"))
	dev.Expect(dev.get("deployment/web", "{.spec.replicas}")).To(gomega.Equal("2"))
	dev.Expect(dev.get(role, "{.metadata.resourceVersion}")).To(gomega.Equal(filled), "the aggregated role")
	dev.home.kubectl("delete", addon)
}

// It is not parallel, since Helm takes its folders from the environment.
func TestAFailedInstallIsTriedAgainAsAnInstall(t *testing.T) {
	home, dir := newHome(t, ""), t.TempDir()
	t.Setenv("HELM_CACHE_HOME", dir)
	missing := unique("later")
	inside := home.in(unique("shop"))
	objects := fmt.Sprintf(`# A hook
{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, namespace: %s, annotations: {helm.sh/hook: post-install}}}
---
# Its own namespace
{apiVersion: v1, kind: Namespace, metadata: {name: {{ .Release.Namespace }} }}
{{ if .Values.extra }}
---
# What the second attempt drops
{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}
{{ end }}`, missing)
	repository := home.serveChart(objects)
	run := func(values string) error {
		task, err := json.Marshal(helm.Task{
			Kubeconfig: []byte(home.kubectl("config", "view", "--raw")), Release: helm.Release{Namespace: inside.namespace, Name: "shop"},
			Chart: &helm.Chart{Repository: repository, Name: "shop", Version: "1.0.0", Values: []byte(values)},
		})
		file := filepath.Join(dir, "task.json")
		home.Expect(errors.Join(err, os.WriteFile(file, task, 0o600))).To(gomega.Succeed())
		return helm.Run(t.Context(), file)
	}

	home.Expect(run(`{"extra": true}`)).To(failWith("post-install"))
	home.Expect(inside.exists("configmap/extra")).To(gomega.BeTrue())
	home.kubectl("create", "namespace", missing)
	home.Expect(run("{}")).To(gomega.Succeed())
	home.Expect(inside.exists("configmap/extra")).To(gomega.BeFalse(), "what only the failed install had")
	home.in(missing).kubectl("delete", "configmap/hook")
	home.Expect(run("{}")).To(gomega.Succeed())
	home.Expect(home.in(missing).exists("configmap/hook")).To(gomega.BeFalse(), "an upgrade has run the install's hook")

	// This is what a failed rollback leaves.
	inside.kubectl("label", "secrets", "--selector=status=deployed", "--overwrite", "status=superseded")
	home.Expect(run("{}")).To(gomega.Succeed())
	home.Expect(home.in(missing).exists("configmap/hook")).To(gomega.BeFalse(), "a release without a deployed revision was installed anew")
}

func TestAnAddonGetsPastPoliciesWebhooksAndRetiredVersions(t *testing.T) {
	t.Parallel()
	dev := sharedTenant(t)
	home, name := dev.home, unique("hard")
	dev.apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: %s}, spec: {
		  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]},
		  validations: [{expression: "object.metadata.name != '%[1]s' || request.namespace != 'default'"}]}}
		---
		{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %[1]s},
		  spec: {policyName: %[1]s, validationActions: [Deny]}}`, name)
	dev.Eventually(func() error { return dev.try("create", "configmap", name, "--dry-run=server") }).Should(failWith("denied"))
	source := func(versions, more string) string {
		return fmt.Sprintf(`---
			{apiVersion: v1, kind: Namespace, metadata: {name: %s}}
			---
			{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s, namespace: %[1]s, labels: {guard: %[1]s}}}
			---
			{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %[1]s}, webhooks: [{
			  name: guard.nestling.test, admissionReviewVersions: [v1], sideEffects: None, objectSelector: {matchLabels: {guard: %[1]s}},
			  clientConfig: {service: {namespace: %[1]s, name: none}},
			  rules: [{apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [configmaps]}]}]}
			---
			{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: hooks.%[1]s.test}, spec: {
			  group: %[1]s.test, scope: Cluster, names: {plural: hooks, kind: Hook},
			  versions: [{name: v1, served: true, storage: true, %[3]s}],
			  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
			    clientConfig: {caBundle: Cg==, service: {namespace: %[1]s, name: none}}}}}}
			---
			{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: waves.%[1]s.test}, spec: {
			  group: %[1]s.test, scope: Cluster, names: {plural: waves, kind: Wave}, versions: [%[2]s]}}
			`, name, strings.ReplaceAll(versions, "}", ", "+anySchema+"}"), anySchema) + more
	}
	wave := func(version string) string {
		return fmt.Sprintf("---\n{apiVersion: %s.test/%s, kind: Wave, metadata: {name: first}}", name, version)
	}
	addon := home.installAddon(name, source("{name: v1alpha1, served: true, storage: true}", wave("v1alpha1")))
	const retired = "{name: v1alpha1, served: false, storage: false}, {name: v1, served: true, storage: true}"
	home.setSource(name, source(retired, wave("v1")))
	waves := "/apis/" + name + ".test/v1/waves"
	dev.awaitOutputContaining(`"name":"first"`, "get", "--raw", waves)
	home.setSource(name, source(retired, ""))
	dev.awaitOutputContaining(`"items":[]`, "get", "--raw", waves)
	home.kubectl("delete", addon)
	dev.awaitGone("namespace/" + name)
}

const anySchema = "schema: {openAPIV3Schema: {type: object}}"
