package cluster

import (
	"testing"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/report"
)

func TestManagedByIsHonouredOnlyBeforeATenantIsTakenUp(t *testing.T) {
	managedBy := map[string]string{clusterv1.ManagedByAnnotation: "other"}
	for name, c := range map[string]struct {
		annotations map[string]string
		finalizers  []string
		tenantID    string
		want        bool
	}{
		"not annotated":      {},
		"never taken up":     {annotations: managedBy, want: true},
		"with the finalizer": {annotations: managedBy, finalizers: []string{report.Finalizer}},
		"with a tenant's ID": {annotations: managedBy, tenantID: "dev"},
	} {
		nested := &infrav1.NestedCluster{}
		nested.Annotations, nested.Finalizers, nested.Status.TenantID = c.annotations, c.finalizers, c.tenantID
		if got := isManagedElsewhere(nested); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
