package e2e

import (
	"strings"
	"testing"
)

func TestBehaviourOfARunningPod(t *testing.T) {
	everywhere(t, func(t *testing.T, c *cluster) {
		c.apply(t, `
			{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {secret: one}}
			---
			{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {config: one}}
			---
			apiVersion: v1
			kind: Pod
			metadata: {name: web, labels: {tier: front}, annotations: {note: 'say "$(hi)"'}}
			spec:
			  schedulingGates: [{name: example.test/wait}]
			  readinessGates: [{conditionType: example.test/ready}]
			  volumes:
			  - {name: shared, emptyDir: {}}
			  - name: all
			    projected:
			      sources:
			      - secret: {name: s}
			      - configMap: {name: c}
			      - downwardAPI:
			          items:
			          - {path: labels, fieldRef: {fieldPath: metadata.labels}}
			          - {path: annotations, fieldRef: {fieldPath: metadata.annotations}}
			          - {path: uid, fieldRef: {fieldPath: metadata.uid}}
			  initContainers:
			  - {name: init, image: BUSYBOX, command: [sh, -c, "echo init > /shared/init"],
			      volumeMounts: [{name: shared, mountPath: /shared}]}
			  - {name: sidecar, image: BUSYBOX, restartPolicy: Always, `+idle+`}
			  containers:
			  - name: web
			    image: BUSYBOX
			    `+idle+`
			    resources: {requests: {cpu: 10m}, limits: {cpu: 500m}}
			    volumeMounts: [{name: all, mountPath: /all}, {name: shared, mountPath: /shared}]
			    livenessProbe: {exec: {command: [test, -e, /shared/init]}, timeoutSeconds: 30}
			    env:
			    - {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
			    - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
			    - {name: C, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}
			    - {name: D, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
			    - {name: E, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
			    - {name: F, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['note']"}}}
			    - {name: G, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}`)
		c.AwaitCondition(t, "pod/web", "PodScheduled", "False/SchedulingGated")
		c.Patch(t, "pod/web", `{"spec": {"schedulingGates": null}}`)
		c.AwaitCondition(t, "pod/web", "Ready", "False/ReadinessGatesNotReady")
		const gateOpen = `{"status": {"conditions": [{"type": "example.test/ready", "status": "True"}]}}`
		c.Kubectl(t, "patch", "pod/web", "--subresource=status", "-p", gateOpen)
		c.awaitReady(t, "web")
		equal(t, "the downward API", c.sh(t, "web", "echo $A $B $C $D $E $F $G $(cat /all/uid /shared/init)"),
			c.Get(t, "pod/web", `web {.metadata.namespace} default {.spec.nodeName} {.status.podIP} `+
				`{.metadata.annotations.note} 500 {.metadata.uid}init`))
		contains(t, c.sh(t, "web", "cat /all/annotations"), `note="say \"$(hi)\""`)
		initContainers := c.Get(t, "pod/web", "{.status.initContainerStatuses[*].name} {.status.initContainerStatuses[1].started}")
		equal(t, "the init containers", initContainers, "init sidecar true")

		c.Patch(t, "secret/s", `{"stringData": {"secret": "two"}}`)
		c.Patch(t, "configmap/c", `{"data": {"config": "two"}}`)
		c.Kubectl(t, "label", "pod/web", "tier=back", "--overwrite")
		c.awaitScriptContaining(t, "web", "cat /all/secret /all/config /all/labels", `twotwotier="back"`)

		const moreCPU = `{"spec": {"containers": [{"name": "web", "resources": {"limits": {"cpu": "700m"}}}]}}`
		c.Kubectl(t, "patch", "pod/web", "--subresource=resize", "-p", moreCPU)
		const limitAndRestarts = "{.status.containerStatuses[0].resources.limits.cpu} {.status.containerStatuses[0].restartCount}"
		c.AwaitField(t, "pod/web", limitAndRestarts, "700m 0")
		c.Kubectl(t, "debug", "web", "--image", busybox, "--container=debugger", "--target=web", "--profile=baseline",
			"--", "cat", "/proc/1/cmdline")
		c.AwaitOutputContaining(t, "sleep 86400", "logs", "web", "-c", "debugger")
		c.Kubectl(t, "set", "image", "pod/web", "web="+appsImage(t))
		c.awaitScript(t, "web", "ls /bin/nginx", "/bin/nginx")
	})
}

func TestBehaviourOfAPodThatWaitsForItsOwnSecret(t *testing.T) {
	everywhere(t, func(t *testing.T, c *cluster) {
		c.Kubectl(t, "create", "service", "clusterip", "db", "--tcp=5432")
		c.apply(t, `
			apiVersion: v1
			kind: Pod
			metadata: {name: web}
			spec:
			  securityContext: {runAsUser: 1000}
			  volumes: [{name: token, projected: {defaultMode: 0400, sources: [{serviceAccountToken: {path: token}}]}}]
			  initContainers: [{name: init, image: BUSYBOX, command: ["true"]}]
			  containers:
			  - name: web
			    image: BUSYBOX
			    `+idle+`
			    env: [{name: PASSWORD, valueFrom: {secretKeyRef: {name: made, key: password}}}]
			    envFrom: [{secretRef: {name: made}}]
			    volumeMounts: [{name: token, mountPath: /private}]`)
		// The init container could have made it.
		c.AwaitCondition(t, "pod/web", "Initialized", "True/")
		c.Kubectl(t, "create", "secret", "generic", "made", "--from-literal=password=late", "--from-literal=DB_PORT=5432")
		c.awaitReady(t, "web")
		equal(t, "the variables and the token", c.sh(t, "web", "echo $PASSWORD $DB_PORT $(head -c 3 /private/token)"), "late 5432 eyJ")
	})
}

func TestBehaviourOfControllersAndBudgets(t *testing.T) {
	everywhere(t, func(t *testing.T, c *cluster) {
		term := "{topologyKey: kubernetes.io/hostname, namespaceSelector: {}, labelSelector: {matchLabels: {place: " + c.Namespace + "}}}"
		pod := func(name, spec string) string {
			return "---\n{apiVersion: v1, kind: Pod, metadata: {name: " + name + "}, " +
				"spec: {containers: [{name: c, image: BUSYBOX, " + idle + "}], " + spec + "}}\n"
		}
		c.start(t, "anchor", "", "--labels=place="+c.Namespace)
		c.apply(t, pod("near", "affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: ["+term+"]}}")+
			pod("apart", "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: ["+term+"]}}")+`
			---
			{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: anchor},
			  spec: {minAvailable: 1, selector: {matchLabels: {place: `+c.Namespace+`}}}}
			---
			apiVersion: apps/v1
			kind: DaemonSet
			metadata: {name: daemon}
			spec:
			  selector: {matchLabels: {app: daemon}}
			  template: {metadata: {labels: {app: daemon}}, spec: {containers: [{name: c, image: BUSYBOX, `+idle+`}]}}
			---
			apiVersion: batch/v1
			kind: CronJob
			metadata: {name: tick}
			spec:
			  schedule: "* * * * *"
			  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: BUSYBOX, command: ["true"]}]}}}}`)
		c.awaitReady(t, "near")
		c.AwaitCondition(t, "pod/apart", "PodScheduled", "anti-affinity")
		c.AwaitField(t, "daemonset/daemon", "{.status.numberReady}/{.status.desiredNumberScheduled}", "1/1")

		evict := func(pod string) (string, error) {
			return c.TryWithInput(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+pod+`"}}`,
				"create", "--raw", strings.Join([]string{"/api/v1/namespaces", c.Namespace, "pods", pod, "eviction"}, "/"), "-f", "-")
		}
		c.AwaitField(t, "poddisruptionbudget/anchor", "{.status.currentHealthy}", "1")
		refused(evict("anchor"))(t, "disruption budget")
		must(evict("near"))(t)
		c.AwaitGone(t, "pod/near")
		c.AwaitFieldContaining(t, "cronjob/tick", "{.status.lastSuccessfulTime}", "Z")
	})
}

func TestBehaviourOfMetricsAndAutoscaling(t *testing.T) {
	needsSandbox(t)
	everywhere(t, func(t *testing.T, c *cluster) {
		c.apply(t, `
			apiVersion: apps/v1
			kind: Deployment
			metadata: {name: hungry}
			spec:
			  selector: {matchLabels: {app: hungry}}
			  template:
			    metadata: {labels: {app: hungry}}
			    spec: {containers: [{name: c, image: BUSYBOX, `+idle+`}]}
			---
			apiVersion: autoscaling/v2
			kind: HorizontalPodAutoscaler
			metadata: {name: hungry}
			spec:
			  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: hungry}
			  maxReplicas: 2
			  metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Ki}}}]`)
		c.AwaitField(t, "deployment/hungry", "{.status.readyReplicas}", "2")
		// metrics-server knows nothing after a scrape that has timed out.
		contains(t, c.AwaitOutputContaining(t, "hungry-", "top", "pod", "-l", "app=hungry"), "Mi")
		contains(t, c.AwaitOutputContaining(t, "hungry-", "get", "podmetrics"), "CPU", "MEMORY")
		lacks(t, c.awaitSuccess(t, "get", "podmetrics", "--field-selector=metadata.name=other"), "hungry-")
	})
}
