package integration

import (
	"github.com/onsi/gomega"
)

// newPods has a bare pod and one that must run once, and adds whole sleeps. The first comes back from each with its UID, unless
// a restore has made it a pod of the past. The second never gets another host pod.
func newPods(s *sequence) feature {
	s.startPod("bare")
	s.apply(`{apiVersion: v1, kind: Pod, metadata: {name: once},
		spec: {restartPolicy: Never, containers: [{name: c, image: app.test/app}]}}`)
	s.awaitCondition("pod/once", "Ready", "True/")
	bare, firstRun := s.get("pod/bare", "{.metadata.uid}"), s.onHost().get("pod/once", "{.metadata.uid}")
	expectOneRun := func() {
		run, _ := s.onHost().field("pod/once", "{.metadata.uid}")
		s.Expect(run).To(gomega.BeElementOf(firstRun, ""), "the host pod of one that must run once")
	}
	return feature{
		change: func() {
			if !s.paused && !s.deleted[infra] && !s.deleted[controlPlane] {
				s.replicas = 0
				s.put(controlPlane)
				s.home.awaitCondition(infra, "NamespacesReady", "False/Asleep")
			}
			expectOneRun()
		},
		check: func() {
			fates := []string{bare + " Running True"}
			if s.home.get(controlPlane, "{.status.lastRestoreTime}") != "" {
				fates = append(fates, bare+" FailedClusterRestored False")
			}
			s.Eventually(func(g gomega.Gomega) {
				const state = `{.metadata.uid} {.status.phase}{.status.reason} {.status.conditions[?(@.type=="Ready")].status}`
				g.Expect(s.get("pod/bare", state)).To(gomega.BeElementOf(fates))
				for _, pod := range []string{"pod/bare", "pod/once"} {
					g.Expect(s.get(pod, "{.status.phase}") == "Running").To(gomega.Equal(s.onHost().exists(pod)), "%s is on the host", pod)
				}
			}).Should(gomega.Succeed())
			expectOneRun()
		},
	}
}
