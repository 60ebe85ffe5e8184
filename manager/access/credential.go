// Package access holds the controllers of the two kinds that hand out tokens: ProviderServiceAccount, for
// calling the host from a cluster, and NestedCredential, for calling a cluster from the host.
package access

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

type credentials struct {
	host *owned.Host
	pool *remote.Pool
}

// RegisterCredentials adds the NestedCredential controller to a manager.
func RegisterCredentials(manager ctrl.Manager, host *owned.Host, pool *remote.Pool) error {
	if err := admit.Register(manager, &addonsv1.NestedCredential{}, checkCredential); err != nil {
		return err
	}
	if err := registerStrays(manager, host, pool); err != nil {
		return err
	}
	return policy.Watch(ctrl.NewControllerManagedBy(manager), host, &addonsv1.NestedCredentialList{}).
		For(&addonsv1.NestedCredential{}).Owns(&corev1.Secret{}).
		Watches(&corev1.Secret{}, clusters.EnqueueMembers(host, &addonsv1.NestedCredentialList{}), builder.WithPredicates(hasNewAddress)).
		Watches(&clusterv1.Cluster{}, clusters.EnqueueMembers(host, &addonsv1.NestedCredentialList{})).
		Complete(host.InScope(&credentials{host, pool}))
}

var hasNewAddress = predicate.NewPredicateFuncs(func(secret client.Object) bool {
	return secret.GetName() == kubeconfig.ExternalSecretName(secret.GetLabels()[clusterv1.ClusterNameLabel])
})

// credentialScope is one pass over a credential. Its cluster is nil if that is missing or being deleted.
type credentialScope struct {
	host       *owned.Host
	pool       *remote.Pool
	set        owned.Set
	credential *addonsv1.NestedCredential
	cluster    *clusterv1.Cluster
}

func (r *credentials) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	credential := &addonsv1.NestedCredential{}
	if err := r.host.Get(ctx, request.NamespacedName, credential); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	target := tenant.Cluster{Namespace: credential.Namespace, Name: credential.Spec.ClusterRef.Name}
	cluster, err := clusters.Living(ctx, r.host, target)
	if err != nil {
		return ctrl.Result{}, err
	}
	s := &credentialScope{r.host, r.pool, r.host.For(credential, target), credential, cluster}
	return r.host.Reporter.Reconcile(ctx, report.Lifecycle{
		Object: credential, Cluster: cluster, ClusterName: target.Name, Summary: clusterv1.ReadyCondition,
		Ensure: s.ensure, Cleanup: s.cleanup, WhilePaused: s.narrow,
	})
}

func (s *credentialScope) ensure(ctx context.Context, pass *report.Pass) {
	s.credential.Status.ObservedGeneration = s.credential.Generation
	if s.cluster == nil {
		pass.Record(clusterv1.ReadyCondition, clusters.Missing(s.set.Cluster.Name))
		return
	}
	pass.RequeueAt(s.host.Clock.Now().Add(remote.DriftInterval))
	place, err := s.place(ctx)
	if err == nil {
		err = s.unregister(ctx, place.secret)
	}
	if err != nil {
		pass.Record(clusterv1.ReadyCondition, err)
		return
	}
	pass.Record(clusterv1.ReadyCondition, s.pool.Use(ctx, s.cluster, func(ctx context.Context, connection *remote.Connection) error {
		rights := grant.Grant{Cluster: connection.API, Name: s.credential.Name}
		account, err := ensureAccount(ctx, s.host, rights, s.credential)
		if err != nil {
			return err
		}
		// One namespace that is missing must not let the token expire for the others.
		allowErr := rights.Allow(ctx, s.credential.Spec)
		if err := s.publish(ctx, connection, account, place); err != nil {
			return err
		}
		if allowErr != nil {
			return allowErr
		}
		return s.checkRules(ctx, connection)
	}))
}

// narrow takes a paused credential's Secret out of a namespace that the policy no longer names.
func (s *credentialScope) narrow(ctx context.Context, _ *report.Pass) error {
	if s.cluster == nil {
		return nil
	}
	place, err := s.place(ctx)
	if err != nil {
		return err
	}
	return s.unregister(ctx, place.secret)
}

// checkRules comes last and only reports, since a rule may be for a CRD that is yet to come.
func (s *credentialScope) checkRules(ctx context.Context, connection *remote.Connection) error {
	if problems := grant.CheckVerbs(rulesPath, s.credential.Spec.Rules); len(problems) > 0 {
		return report.Stalled("UnknownVerb", "%v", problems[0])
	}
	return grant.CheckResources(ctx, connection.Discovery, s.credential.Spec.Rules)
}

func (s *credentialScope) cleanup(ctx context.Context) error {
	if err := s.unregister(ctx, client.ObjectKey{}); err != nil || s.cluster == nil {
		return err
	}
	err := s.pool.Use(ctx, s.cluster, func(ctx context.Context, connection *remote.Connection) error {
		_, err := grant.Grant{Cluster: connection.API, Name: s.credential.Name}.Revoke(ctx)
		return err
	})
	if remote.IsUnreachable(err) && !mustRevoke(validUntil(s.credential), clusters.IsNested(s.cluster), s.host.Clock.Now()) {
		return nil
	}
	return err
}

// mustRevoke reports whether a deletion has to wait for a cluster that does not answer. It waits while a token is valid. For a
// nested cluster, which wakes or is deleted in the end, it waits if there has ever been a token.
func mustRevoke(validUntil time.Time, isNested bool, now time.Time) bool {
	return !now.After(validUntil) || isNested && !validUntil.IsZero()
}

// validUntilAnnotation says when the last of a credential's tokens expires, which need not be the newest.
// It is not in the status, because a move or a restore loses that.
const validUntilAnnotation = tenant.Domain + "/valid-until"

func validUntil(credential *addonsv1.NestedCredential) time.Time {
	until, _ := time.Parse(time.RFC3339, credential.Annotations[validUntilAnnotation])
	return until
}

func (s *credentialScope) noteExpiry(ctx context.Context, expires time.Time) error {
	if !expires.After(validUntil(s.credential)) {
		return nil
	}
	// The answer to the patch would overwrite the status that this pass has set.
	return annotate(ctx, s.host, s.credential.DeepCopy(), validUntilAnnotation, expires.UTC().Format(time.RFC3339))
}
