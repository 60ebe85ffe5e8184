package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/workload"
)

func check(_ context.Context, nested, _ *infrav1.NestedCluster) (admit.Verdict, error) {
	return admit.Verdict{Problems: workload.CheckResources(field.NewPath("spec", "agent", "resources"), nested.Spec.Agent.Resources)}, nil
}
