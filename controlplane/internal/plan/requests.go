package plan

import (
	"errors"
	"slices"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// request returns an annotation's value unless that has been answered, now or before a revert in Git.
func (s State) request(plane *controlplanev1.NestedControlPlane, annotation string) string {
	value := plane.Annotations[annotation]
	if s.answerTo(annotation).Value == value || slices.Contains(s.PastRequests, tenant.Hash(annotation+value)) {
		return ""
	}
	return value
}

// answerTo returns the last answer to an annotation, which is empty if there is none.
func (s State) answerTo(annotation string) controlplanev1.RequestStatus {
	for _, given := range s.Answers {
		if given.Annotation == annotation {
			return given
		}
	}
	return controlplanev1.RequestStatus{}
}

func (s *State) answer(annotation, value, backup string, problem error) {
	given := controlplanev1.RequestStatus{Annotation: annotation, Value: value, Backup: controlplanev1.BackupName(backup)}
	if problem != nil {
		_, given.FailureMessage = report.Explain(problem)
	}
	// A second backup does no harm, and there can be very many.
	if last := s.answerTo(annotation); last.Value != "" && annotation != controlplanev1.BackupAnnotation {
		s.PastRequests = append(s.PastRequests, tenant.Hash(annotation+last.Value))
	}
	s.Answers = slices.DeleteFunc(s.Answers, func(old controlplanev1.RequestStatus) bool { return old.Annotation == annotation })
	s.Answers = append(s.Answers, given)
}

func (s *State) refuseEarlyRequests(plane *controlplanev1.NestedControlPlane) {
	for _, annotation := range []string{controlplanev1.BackupAnnotation, controlplanev1.RestoreAnnotation} {
		if value := plane.Annotations[annotation]; value != "" {
			s.answer(annotation, value, "", errors.New("it was asked for before the cluster existed"))
		}
	}
}
