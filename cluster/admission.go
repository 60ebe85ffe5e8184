package cluster

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/workload"
)

func check(_ context.Context, nested, _ *infrav1.NestedCluster) (admit.Verdict, error) {
	path := field.NewPath("spec")
	return admit.Verdict{Problems: slices.Concat(
		workload.CheckResources(path.Child("agent", "resources"), nested.Spec.Agent.Resources),
		validation.ValidateAnnotations(nested.Spec.Expose.Annotations, path.Child("expose", "annotations")),
	)}, nil
}
