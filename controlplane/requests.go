package controlplane

import (
	"slices"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
)

// request returns an annotation's value unless that has been answered.
func (s *scope) request(annotation string) string {
	value := s.plane.Annotations[annotation]
	if slices.ContainsFunc(s.state.Answers, func(given controlplanev1.RequestStatus) bool {
		return given.Annotation == annotation && given.Value == value
	}) {
		return ""
	}
	return value
}

func (s *state) answer(annotation, value, backup string, problem error) {
	given := controlplanev1.RequestStatus{Annotation: annotation, Value: value, Backup: controlplanev1.BackupName(backup)}
	if problem != nil {
		_, given.FailureMessage = report.Explain(problem)
	}
	s.Answers = append(slices.DeleteFunc(s.Answers, func(old controlplanev1.RequestStatus) bool { return old.Annotation == annotation }), given)
}
