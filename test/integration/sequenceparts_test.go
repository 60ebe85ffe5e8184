package integration

import (
	"fmt"
	"regexp"

	"github.com/onsi/gomega"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
)

// changeParts waits for nothing that a person would not have to wait for.
func (s *sequence) changeParts() {
	part := []string{infra, controlPlane}[s.random.IntN(2)]
	kinds := 5
	if s.backup != "" {
		kinds = 8
	}
	switch s.random.IntN(kinds) {
	case 0:
		s.policy = []string{"Delete", "Retain"}[s.random.IntN(2)]
		s.put(infra)
	case 1:
		s.replicas = s.random.IntN(3)
		s.put(controlPlane)
	case 2:
		s.remove(part)
	case 3:
		s.put(part)
	case 4:
		s.pause(!s.paused)
	case 5:
		s.request(controlplanev1.BackupAnnotation, "")
	default:
		s.request(controlplanev1.RestoreAnnotation, s.backup+"#")
	}
}

// request asks for a backup or a restore. Where it can begin, the next step comes in the middle of it.
func (s *sequence) request(annotation, prefix string) {
	if s.deleted[controlPlane] {
		return
	}
	value := unique(prefix + "now")
	s.home.t.Log(annotation, value)
	s.home.patch(controlPlane, "{metadata: {annotations: {%s: %q}}}", annotation, value)
	if annotation == controlplanev1.RestoreAnnotation && !s.paused && !s.deleted[infra] {
		stages := []string{"False/Verifying|False/Restoring|False/Stopping", "False/Restoring|False/Stopping"}
		s.Eventually(func() string {
			const progress = `{range .status.conditions[?(@.type=="Restored")]}{.status}/{.reason}{end} {.status.requests[*].value}`
			return s.home.get(controlPlane, progress)
		}).Should(gomega.MatchRegexp(stages[s.random.IntN(len(stages))] + "|" + regexp.QuoteMeta(value)))
	}
}

func (s *sequence) pause(paused bool) {
	s.home.t.Log("paused:", paused)
	s.home.patch(capiCluster, "{spec: {paused: %t}}", paused)
	s.paused = paused
}

func (s *sequence) remove(object string) {
	propagation := propagations[s.random.IntN(len(propagations))]
	s.home.t.Log("delete", object, propagation)
	s.home.delete(object, propagation)
	s.deleted[object] = true
}

func (s *sequence) put(part string) {
	wasDeleted := s.deleted[part]
	if wasDeleted {
		s.pause(false)
		s.home.awaitGone(part)
	}
	s.home.t.Log("apply", part, s.policy, s.replicas)
	s.deleted[part] = false
	if part == infra {
		s.home.putInfra(fmt.Sprint("deletionPolicy: ", s.policy, ", ", s.lifecycle))
	} else {
		s.home.putControlPlane(fmt.Sprint("replicas: ", s.replicas, ", ", s.store))
	}
	// A part that comes and goes before any controller has seen it has said nothing.
	if wasDeleted {
		s.home.awaitContaining(part, "{.metadata.finalizers}", "cleanup")
	}
}
