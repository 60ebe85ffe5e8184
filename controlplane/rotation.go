package controlplane

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

func (c *controlPlane) rotationRequests() map[certs.Name]string {
	return map[certs.Name]string{
		certs.ClusterCA:  c.plane.Annotations[controlplanev1.RotateCAAnnotation],
		certs.SigningKey: c.plane.Annotations[controlplanev1.RotateSigningKeyAnnotation],
	}
}

func (a *actor) rotateCA(ctx context.Context, certificates certificates) error {
	if certificates.Authorities == nil {
		return errNoCertificates
	}
	return certificates.Authorities.Rotate(ctx, a.Set, a.rotationRequests()[certs.ClusterCA], func() error {
		if a.next.Stopped != nil {
			return a.next.Stopped
		}
		components := []tenant.Component{tenant.APIServer}
		if !a.next.State.HasDedicatedNodes {
			components = append(components, tenant.Agent)
		}
		for _, component := range components {
			deployment := &appsv1.Deployment{ObjectMeta: a.Meta(a.Cluster.ObjectName(component))}
			found, err := a.Host.Find(ctx, deployment)
			if err != nil {
				return err
			}
			stamp := deployment.Spec.Template.Annotations[workload.AuthorityAnnotation]
			if !found || stamp != certificates.Authorities.Stamp() || !workload.RolledOut(deployment) {
				return fmt.Errorf("waiting for the %s to restart with this step's certificates", component)
			}
		}
		return nil
	})
}

func (a *actor) rotateSigningKey(ctx context.Context, certificates certificates, apiServer *appsv1.Deployment) error {
	if !certificates.areIssued {
		return errNoCertificates
	}
	return certificates.SigningKey.Rotate(ctx, a.Set, a.rotationRequests()[certs.SigningKey], a.signingAlgorithm(), func() error {
		if a.next.Stopped != nil {
			return a.next.Stopped
		}
		if a.seen.Outdated != nil {
			return a.seen.Outdated
		}
		// An API server that is shutting down still signs.
		if apiServer == nil || !workload.RolledOut(apiServer) || len(a.seen.APIServers) != int(a.next.Replicas) {
			return errors.New("waiting for the API server and the controller manager to restart with this step's keys")
		}
		nested := certificates.Nested
		hasAgent := conditions.IsTrue(nested, infrav1.AgentAvailableCondition) && conditions.IsTrue(nested, infrav1.AgentCurrentCondition)
		if !hasAgent && !nested.IsDedicated() {
			return errors.New("waiting for the agent, which replaces the pods' tokens")
		}
		return nil
	})
}
