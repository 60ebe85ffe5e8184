package cluster

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
)

const podSecurityLabel = "pod-security.kubernetes.io/enforce"

// holdToLimits follows the steps of a tenant on the host's nodes. They leave its namespaces alone while it sleeps or its
// endpoint fails, and neither may keep a tighter policy away.
func (s *scope) holdToLimits(ctx context.Context) error {
	var err error
	if s.nested.Status.APIServerIP != "" && (s.fence == nil || s.plane.Status.Mode == controlplanev1.ModeAsleep) {
		err = s.narrowNamespaces(ctx)
	}
	return errors.Join(err, s.hostnames.RemoveUnserved(ctx, s.Set, s.limits))
}

// narrowNamespaces holds the fence and the existing host namespaces to the limits. It gives the agent no new right.
func (s *scope) narrowNamespaces(ctx context.Context) error {
	s.dropNewServices(ctx)
	planned, planErr := s.planFence(ctx)
	namespaces, err := s.hostNamespaces(ctx, s.Host.Client)
	if err := errors.Join(planErr, err); err != nil {
		return err
	}
	s.fence = &planned
	for name, namespace := range namespaces {
		if namespace.DeletionTimestamp != nil {
			continue
		}
		policies := planned.Namespace(name)
		_, quotaErr := s.ensureBackstop(ctx, name)
		err = errors.Join(err, quotaErr, s.narrowAdmission(ctx, namespace),
			s.applyPolicies(ctx, policies), s.fitFence(ctx, name, policies), s.narrowShared(ctx, name))
	}
	return err
}

// narrowAdmission updates what the host's admission reads from a namespace.
func (s *scope) narrowAdmission(ctx context.Context, namespace *corev1.Namespace) error {
	narrowed := namespace.DeepCopy()
	narrowed.Labels[podSecurityLabel] = s.policy.NarrowSecurityLevel(namespace.Labels[podSecurityLabel])
	narrowed.Labels[hostnamesLabel] = hostnamesMode(s.policy.Hostnames)
	narrowed.Annotations = labels.Merge(namespace.Annotations, s.limitAnnotations())
	if equality.Semantic.DeepEqual(namespace, narrowed) {
		return nil
	}
	return s.Host.Patch(ctx, narrowed, client.MergeFrom(namespace))
}
