package access

import (
	"cmp"
	"context"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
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

// targetAnnotation records on the host's ServiceAccount where its tokens went: cluster/namespace/name.
const targetAnnotation = tenant.Domain + "/target"

type providers struct {
	host     *owned.Host
	pool     *remote.Pool
	endpoint func() (clientcmdapi.Cluster, error)
}

// RegisterProviderAccounts adds the ProviderServiceAccount controller to a manager.
func RegisterProviderAccounts(manager ctrl.Manager, host *owned.Host, pool *remote.Pool) error {
	r := &providers{host, pool, func() (clientcmdapi.Cluster, error) { return kubeconfig.EndpointOf(manager.GetConfig()) }}
	if err := admit.Register(manager, &infrav1.ProviderServiceAccount{}, r.check); err != nil {
		return err
	}
	return policy.Watch(ctrl.NewControllerManagedBy(manager), host, &infrav1.ProviderServiceAccountList{}).
		For(&infrav1.ProviderServiceAccount{}).
		Owns(&corev1.ServiceAccount{}).Owns(&rbacv1.Role{}).Owns(&rbacv1.RoleBinding{}).
		Watches(&clusterv1.Cluster{}, clusters.EnqueueMembers(host, &infrav1.ProviderServiceAccountList{})).
		Complete(host.InScope(r))
}

// providerScope is one pass over a ProviderServiceAccount. Its cluster is nil if that is missing or being deleted.
type providerScope struct {
	host     *owned.Host
	pool     *remote.Pool
	endpoint func() (clientcmdapi.Cluster, error)
	set      owned.Set
	provider *infrav1.ProviderServiceAccount
	cluster  *clusterv1.Cluster
}

func (r *providers) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	provider := &infrav1.ProviderServiceAccount{}
	if err := r.host.Get(ctx, request.NamespacedName, provider); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	target, err := r.clusterOf(ctx, provider)
	if err != nil {
		return ctrl.Result{}, err
	}
	cluster, err := clusters.Living(ctx, r.host, target)
	if err != nil {
		return ctrl.Result{}, err
	}
	s := &providerScope{r.host, r.pool, r.endpoint, r.host.For(provider, target), provider, cluster}
	return r.host.Reporter.Reconcile(ctx, report.Lifecycle{
		Object: provider, Cluster: cluster, ClusterName: target.Name, Summary: clusterv1.ReadyCondition,
		Ensure: func(ctx context.Context, pass *report.Pass) {
			provider.Status.ObservedGeneration = provider.Generation
			pass.RequeueAt(r.host.Clock.Now().Add(remote.DriftInterval))
			pass.Record(clusterv1.ReadyCondition, s.ensure(ctx))
		},
		Cleanup: s.revoke,
		WhilePaused: func(ctx context.Context, pass *report.Pass) error {
			if err := s.holdToPolicy(ctx); err != nil {
				pass.Record(clusterv1.ReadyCondition, err)
			}
			return nil
		},
	})
}

func (r *providers) clusterOf(ctx context.Context, provider *infrav1.ProviderServiceAccount) (tenant.Cluster, error) {
	if ref := provider.Spec.ClusterRef; ref != nil {
		return tenant.Cluster{Namespace: provider.Namespace, Name: ref.Name}, nil
	}
	var nested infrav1.NestedCluster
	err := r.host.Get(ctx, client.ObjectKey{Namespace: provider.Namespace, Name: provider.Spec.Ref.Name}, &nested)
	return clusters.OwnerTenant(&nested), client.IgnoreNotFound(err)
}

func (s *providerScope) ensure(ctx context.Context) error {
	spec := s.provider.Spec
	if s.cluster == nil {
		if err := s.revoke(ctx); err != nil {
			return err
		}
		return clusters.Missing(cmp.Or(spec.ClusterRef, spec.Ref).Name)
	}
	if err := s.holdToPolicy(ctx); err != nil {
		return err
	}
	target := strings.Join([]string{s.set.Cluster.Name, string(spec.TargetNamespace), string(spec.TargetSecretName)}, "/")
	current := &corev1.ServiceAccount{ObjectMeta: s.accountMeta()}
	found, err := s.set.Load(ctx, current)
	if err != nil {
		return err
	}
	if found && current.Annotations[targetAnnotation] != target {
		// Whoever could read the old Secret must not keep a working token.
		if err := s.revoke(ctx); err != nil {
			return err
		}
		return report.Waiting("Retargeting", "replacing the ServiceAccount, because the target has changed")
	}
	account := &corev1.ServiceAccount{ObjectMeta: s.accountMeta(), AutomountServiceAccountToken: new(false)}
	account.Annotations = map[string]string{targetAnnotation: target}
	err = s.set.Apply(ctx, account, &rbacv1.Role{ObjectMeta: s.accountMeta(), Rules: spec.Rules}, &rbacv1.RoleBinding{
		ObjectMeta: s.accountMeta(),
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: account.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
	})
	if err != nil {
		return err
	}
	return s.pool.Use(ctx, s.cluster, func(ctx context.Context, connection *remote.Connection) error {
		return s.deliver(ctx, connection, account)
	})
}

// holdToPolicy takes the rights away while they exceed the policy, since a token may last a month. The policy
// was tightened, or the resource was restored past admission.
func (s *providerScope) holdToPolicy(ctx context.Context) error {
	limits, err := policy.For(ctx, s.host, s.provider.Namespace)
	problems := limits.ExceededByRules(s.provider.Spec.Rules)
	if err != nil || len(problems) == 0 {
		return err
	}
	if err := s.set.Uncached().Remove(ctx, &rbacv1.RoleBinding{ObjectMeta: s.accountMeta()}); err != nil {
		return err
	}
	return report.Waiting("BeyondLimits", "its token has no rights, and is not renewed: %v", problems.ToAggregate())
}

func (s *providerScope) accountMeta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: s.provider.Namespace, Name: "provider-" + s.provider.Name}
}

func (s *providerScope) deliver(ctx context.Context, connection *remote.Connection, account *corev1.ServiceAccount) error {
	spec := s.provider.Spec
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: string(spec.TargetNamespace), Name: string(spec.TargetSecretName),
		Labels: map[string]string{tenant.ProviderLabel: s.provider.Name},
	}}
	endpoint, err := s.endpoint()
	if err := errors.Join(err, connection.EnsureNamespace(ctx, secret.Namespace)); err != nil {
		return err
	}
	endpoint.Server = cmp.Or(spec.Server, endpoint.Server)
	var token grant.Token
	_, err = controllerutil.CreateOrUpdate(ctx, connection.API, secret, func() (err error) {
		if secret.Labels[tenant.ProviderLabel] != s.provider.Name {
			return report.Waiting("NameTaken", "the cluster has a Secret %s/%s that does not belong to this resource; "+
				"change spec.targetSecretName", secret.Namespace, secret.Name)
		}
		held := string(secret.Data[corev1.ServiceAccountTokenKey])
		token, err = grant.KeepToken(ctx, s.host, account, held, spec.ExpirationSeconds, s.host.Clock.Now())
		if err != nil {
			return err
		}
		config, err := kubeconfig.WriteIn(account.Namespace, "host", account.Name, endpoint, clientcmdapi.AuthInfo{Token: token.Value})
		secret.Data = map[string][]byte{
			corev1.ServiceAccountTokenKey: []byte(token.Value), corev1.ServiceAccountRootCAKey: endpoint.CertificateAuthorityData,
			corev1.ServiceAccountNamespaceKey: []byte(account.Namespace), "kubeconfig": config,
		}
		return err
	})
	if err != nil {
		return err
	}
	s.provider.Status.ExpirationTime = metav1.NewTime(token.Expires)
	return s.withdraw(ctx, connection, client.ObjectKeyFromObject(secret))
}

// withdraw deletes this resource's Secrets in a cluster, all but the one to keep.
func (s *providerScope) withdraw(ctx context.Context, connection *remote.Connection, keep client.ObjectKey) error {
	var secrets corev1.SecretList
	err := connection.API.List(ctx, &secrets, client.MatchingLabels{tenant.ProviderLabel: s.provider.Name})
	for _, secret := range secrets.Items {
		if client.ObjectKeyFromObject(&secret) != keep {
			err = errors.Join(err, client.IgnoreNotFound(connection.API.Delete(ctx, &secret)))
		}
	}
	return err
}

// revoke deletes the ServiceAccount, which ends every token. So a cluster that does not answer need not
// be waited for: the Secret that stays there is worthless.
func (s *providerScope) revoke(ctx context.Context) error {
	account := &corev1.ServiceAccount{ObjectMeta: s.accountMeta()}
	role := &rbacv1.Role{ObjectMeta: s.accountMeta()}
	binding := &rbacv1.RoleBinding{ObjectMeta: s.accountMeta()}
	if err := s.set.Uncached().Remove(ctx, account, binding, role); err != nil {
		return err
	}
	s.provider.Status.ExpirationTime = metav1.Time{}
	holder, _, _ := strings.Cut(account.Annotations[targetAnnotation], "/")
	target := tenant.Cluster{Namespace: s.provider.Namespace, Name: cmp.Or(holder, s.set.Cluster.Name)}
	cluster, err := clusters.Living(ctx, s.host, target)
	if cluster == nil {
		return err
	}
	err = s.pool.Use(ctx, cluster, func(ctx context.Context, connection *remote.Connection) error {
		return s.withdraw(ctx, connection, client.ObjectKey{})
	})
	if remote.IsUnreachable(err) {
		return nil
	}
	return err
}
