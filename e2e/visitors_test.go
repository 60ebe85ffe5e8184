package e2e

import (
	"errors"
	"testing"
	"time"

	"nestling.example/nestling/sandbox/node"
)

// It runs alone, since its first requests to the tenant must follow each other within the idle time.
func TestVisitorsKeepATenantAwakeAndProbesDoNot(t *testing.T) {
	needsSandbox(t)
	const plane, idleSeconds, cause = "nestedcontrolplane/dev", 15, "a visit to the pod default/web"
	dev, outside := ownTenant(t, "--sleep-after=1h"), host.newNamespace(t)
	dev.apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: {terminationGracePeriodSeconds: 1,
		containers: [{name: c, image: BUSYBOX, command: [sh, -c, "echo open > /tmp/index.html; httpd -f -p 8080 -h /tmp"],
		readinessProbe: {httpGet: {port: 8080}, periodSeconds: 5}}]}}`)
	dev.Kubectl(t, "expose", "pod/web", "--port=80", "--target-port=8080", "--type=NodePort")
	page := dev.Get(t, "service/web", "http://"+node.IP+":{..nodePort}/")
	outside.start(t, "visitor", "while true; do timeout 2 wget -q -O /dev/null "+page+"; sleep 1; done &")

	t.Log("requests keep it awake until the kubelet has read the pod's counters twice")
	dev.awaitReady(t, "web")
	dev.sleepAfter(t, idleSeconds)
	eventually(t, func() error {
		dev.Kubectl(t, "get", "pod/web")
		return dev.home.FieldIs(plane, "{.status.lastActivity.cause}", cause)
	})

	t.Log("the visitor alone keeps it awake")
	wouldSleep := time.Now().Add(idleSeconds * time.Second).UTC().Format(time.RFC3339)
	eventually(t, func() error {
		check(t, dev.home.FieldIs(plane, "{.status.mode}{.status.lastWakeTime}", "Running"))
		if used := dev.home.Get(t, plane, "{.status.lastActivity.time}"); used <= wouldSleep {
			return errors.New("it was last used at " + used)
		}
		return nil
	})
	equal(t, "its last use", dev.home.Get(t, plane, "{.status.lastActivity.cause}"), cause)

	t.Log("the probe alone does not")
	outside.Kubectl(t, "delete", "pod/visitor", "--wait=false")
	dev.home.AwaitField(t, plane, "{.status.mode}", "Asleep")
}
