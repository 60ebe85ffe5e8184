package controlplane

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func (s *scope) rotateCA(ctx context.Context) error {
	if s.authorities == nil {
		return errNoCertificates
	}
	return s.authorities.Rotate(ctx, s.Set, s.plane.Annotations[controlplanev1.RotateCAAnnotation], func() error {
		if s.stopped != nil {
			return s.stopped
		}
		for _, component := range []tenant.Component{tenant.APIServer, tenant.ControllerManager, tenant.Agent} {
			deployment := &appsv1.Deployment{ObjectMeta: s.Meta(s.Cluster.ObjectName(component))}
			found, err := s.Find(ctx, deployment)
			if err != nil {
				return err
			}
			if !found || deployment.Spec.Template.Annotations[workload.AuthorityAnnotation] != s.authorities.Stamp() || !workload.RolledOut(deployment) {
				return fmt.Errorf("waiting for the %s to restart with this step's certificates", component)
			}
		}
		return nil
	})
}
