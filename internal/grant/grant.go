// Package grant makes and revokes a ServiceAccount with roles inside a cluster. The NestedCredential
// controller and `nestling access --client` both use it.
package grant

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	apimeta "nestling.example/nestling/api/meta"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// Label holds a grant's name on each object that belongs to it.
const Label = tenant.Domain + "/credential"

// NamePrefix starts the name of each such object.
const NamePrefix = "nestling-credential-"

// Grant is one named set of rights in a cluster.
type Grant struct {
	Cluster client.Client
	Name    string
}

func (g Grant) meta(namespace string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: NamePrefix + g.Name, Labels: map[string]string{Label: g.Name}}
}

// Account makes the grant's ServiceAccount.
func (g Grant) Account(ctx context.Context) (*corev1.ServiceAccount, error) {
	account := &corev1.ServiceAccount{ObjectMeta: g.meta(metav1.NamespaceSystem)}
	return account, g.write(ctx, account, func() { account.AutomountServiceAccountToken = new(false) })
}

// Allow makes the account's rights those of the spec. It takes away before it gives.
func (g Grant) Allow(ctx context.Context, spec addonsv1.NestedCredentialSpec) error {
	role, own := g.role(spec), &rbacv1.ClusterRole{ObjectMeta: g.meta("")}
	err := g.removeUnless(ctx, func(object client.Object) bool {
		switch object := object.(type) {
		case *rbacv1.ClusterRoleBinding:
			return object.RoleRef == role && len(spec.Namespaces) == 0
		case *rbacv1.RoleBinding:
			return object.RoleRef == role && slices.Contains(spec.Namespaces, apimeta.NamespaceName(object.Namespace))
		case *rbacv1.ClusterRole:
			return object.Name == role.Name
		}
		return true
	})
	switch {
	case err != nil:
	case role.Name == own.Name:
		err = g.write(ctx, own, func() { own.Rules = spec.Rules })
	default:
		err = g.Cluster.Get(ctx, client.ObjectKey{Name: role.Name}, own)
		if apierrors.IsNotFound(err) {
			err = report.Waiting("MissingRole", "the cluster has no ClusterRole %q; check spec.clusterRoleName", role.Name)
		}
	}
	if err != nil {
		return err
	}
	return g.bind(ctx, role, spec.Namespaces)
}

func (g Grant) bind(ctx context.Context, role rbacv1.RoleRef, namespaces []apimeta.NamespaceName) (problem error) {
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceSystem, Name: g.meta("").Name}}
	if len(namespaces) == 0 {
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: g.meta("")}
		return g.write(ctx, binding, func() { binding.RoleRef, binding.Subjects = role, subjects })
	}
	for _, namespace := range namespaces {
		binding := &rbacv1.RoleBinding{ObjectMeta: g.meta(string(namespace))}
		switch err := g.write(ctx, binding, func() { binding.RoleRef, binding.Subjects = role, subjects }); {
		case apierrors.IsNotFound(err):
			problem = report.Waiting("MissingNamespace",
				"the cluster has no namespace %q; create it, or remove it from spec.namespaces", namespace)
		case err != nil:
			problem = err
		}
	}
	return problem
}

func (g Grant) write(ctx context.Context, object client.Object, change func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, g.Cluster, object, func() error {
		if object.GetLabels()[Label] != g.Name {
			return report.Waiting("NameTaken",
				"the cluster has an object %q that does not belong to this credential; use another name", object.GetName())
		}
		change()
		return nil
	})
	return err
}

// Revoke removes the grant, and with its account every token. It reports whether there was one.
func (g Grant) Revoke(ctx context.Context) (found bool, err error) {
	err = g.removeUnless(ctx, func(client.Object) bool { found = true; return false })
	return found, err
}

func (g Grant) removeUnless(ctx context.Context, keep func(client.Object) bool) error {
	for _, list := range []client.ObjectList{
		&corev1.ServiceAccountList{}, &rbacv1.ClusterRoleBindingList{}, &rbacv1.RoleBindingList{}, &rbacv1.ClusterRoleList{},
	} {
		err := g.Cluster.List(ctx, list, client.MatchingLabels{Label: g.Name})
		if err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				if object := item.(client.Object); !keep(object) {
					return client.IgnoreNotFound(g.Cluster.Delete(ctx, object))
				}
				return nil
			})
		}
		if err != nil {
			return fmt.Errorf("remove rights: %w", err)
		}
	}
	return nil
}

// Kubeconfig returns a kubeconfig that uses the token.
func (g Grant) Kubeconfig(
	clusterName string, endpoint clientcmdapi.Cluster, token Token, spec addonsv1.NestedCredentialSpec,
) ([]byte, error) {
	namespace := ""
	if len(spec.Namespaces) > 0 {
		namespace = string(spec.Namespaces[0])
	}
	return kubeconfig.WriteIn(namespace, clusterName, g.Name, endpoint, clientcmdapi.AuthInfo{Token: token.Value})
}

// List returns the accounts of a cluster's grants.
func List(ctx context.Context, cluster client.Client) ([]corev1.ServiceAccount, error) {
	var accounts corev1.ServiceAccountList
	err := cluster.List(ctx, &accounts, client.InNamespace(metav1.NamespaceSystem), client.HasLabels{Label})
	return accounts.Items, err
}
