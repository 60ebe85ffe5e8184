package grant

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/tenant"
)

// HolderAnnotation is on a ServiceAccount that a NestedCredential has: the tenant's ID, a slash, and the credential's UID.
const HolderAnnotation = tenant.Domain + "/held-by"

// Resources are those of a grant's objects.
var Resources = []schema.GroupResource{
	corev1.Resource("serviceaccounts"),
	rbacv1.Resource("clusterroles"), rbacv1.Resource("clusterrolebindings"), rbacv1.Resource("rolebindings"),
}

// HolderOf returns the value of the HolderAnnotation on a credential's ServiceAccount.
func HolderOf(credential *addonsv1.NestedCredential) string {
	return string(tenant.NewID(credential.Namespace, credential.Spec.ClusterRef.Name)) + "/" + string(credential.UID)
}

// IsOfAnother reports whether the tokens of a ServiceAccount went out under an earlier credential of this name. A move changes a
// credential's UID and keeps its annotation. An account that nothing holds comes from `access grant --client`, and is taken over.
func IsOfAnother(account metav1.Object, credential *addonsv1.NestedCredential) bool {
	if noted := NotedAccount(credential); noted != "" {
		return noted != account.GetUID()
	}
	holder := account.GetAnnotations()[HolderAnnotation]
	return holder != "" && holder != HolderOf(credential)
}

// IsStray reports whether a ServiceAccount has outlived the credential that held it. credential is the host's of that name, or nil.
func IsStray(account metav1.Object, cluster tenant.Cluster, credential *addonsv1.NestedCredential) bool {
	wasHeld := strings.HasPrefix(account.GetAnnotations()[HolderAnnotation], string(cluster.ID())+"/")
	return wasHeld && (credential == nil || credential.Spec.ClusterRef.Name != cluster.Name)
}

// HasEnded reports whether the controller would delete the object with this fingerprint, of the grant that has this account.
// credential is the host's of that name, or nil.
func HasEnded(fingerprint string, account *corev1.ServiceAccount, cluster tenant.Cluster, credential *addonsv1.NestedCredential) bool {
	switch {
	case credential == nil || credential.Spec.ClusterRef.Name != cluster.Name:
		return IsStray(account, cluster, credential)
	case credential.DeletionTimestamp != nil || IsOfAnother(account, credential):
		return true
	}
	current := Fingerprints([]addonsv1.NestedCredential{*credential}, cluster.Name)
	return fingerprint != Fingerprint(account) && !slices.Contains(current, fingerprint)
}
