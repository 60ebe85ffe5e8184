package integration

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/onsi/gomega"
)

func TestAChangeOfLimitsTakesEffectBothWaysWithoutListingAgain(t *testing.T) {
	t.Parallel()
	const (
		narrow = "storageClasses: [], hostnames: [], quota: {pods: 2, requests.example.test/widget: 1}"
		wide   = `storageClasses: [%[1]s], hostnames: ["*.{cluster}.test"], quota: {pods: 10}`
		widget = `{apiVersion: v1, kind: Pod, metadata: {name: %s},
			spec: {containers: [{name: c, image: app.test/app, resources: {limits: {example.test/widget: 1}}}]}}`
	)
	home := newHome(t, "")
	class := "storageclass/" + home.namespace
	home.apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s}, provisioner: disks.test}", home.namespace)
	// CoreDNS takes one of the pods.
	home.setPolicy(narrow)
	dev := home.declare("", "").open()
	dev.startPod("first")
	dev.putPod("second")
	dev.awaitCondition("pod/second", synced, "QuotaExceeded")
	dev.kubectl("create", "ingress", "web", "--rule=web.dev.test/=web:80")
	dev.awaitEvent("ingress/web", "spec.rules[0].host")
	// An API server counts a watch when it ends, and an agent that starts over ends all of its own.
	endedWatches := func() []string {
		counters := regexp.MustCompile(`(?m)^apiserver_request_total\{.*resource="(ingresses|secrets)",scope="cluster".*verb="WATCH".*$`)
		return counters.FindAllString(dev.kubectl("get", "--raw=/metrics"), -1)
	}
	agent, before := dev.agentPod(), endedWatches()

	t.Log("wider limits reach what was refused")
	home.setPolicy(fmt.Sprintf(wide, home.namespace))
	dev.awaitCondition("pod/second", "Ready", "True/")
	dev.onHost().awaitExists("ingress/web")
	dev.awaitExists(class)
	dev.apply(widget, "widget")
	dev.onHost().awaitExists("pod/widget")

	t.Log("narrower ones count what is already on the host")
	home.setPolicy(strings.Replace(narrow, "pods: 2", "pods: 10", 1))
	dev.awaitGone(class)
	dev.apply(widget, "another")
	dev.awaitCondition("pod/another", synced, "quota of 1 requests.example.test/widget")

	dev.Expect(dev.agentPod()).To(gomega.Equal(agent))
	dev.Expect(endedWatches()).To(gomega.Equal(before))
}
