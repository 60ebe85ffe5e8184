package grant

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/tenant"
)

func TestAnAccountGoesOnlyOnceItsCredentialHas(t *testing.T) {
	credential := func(cluster string, uid types.UID, noted string) *addonsv1.NestedCredential {
		made := &addonsv1.NestedCredential{}
		made.Namespace, made.UID, made.Annotations = "team", uid, map[string]string{AccountAnnotation: noted}
		made.Spec.ClusterRef.Name = cluster
		return made
	}
	cluster := tenant.Cluster{Namespace: "team", Name: "dev"}
	first := HolderOf(credential("dev", "first", ""))
	for name, test := range map[string]struct {
		holder     string
		credential *addonsv1.NestedCredential
		goes       bool
	}{
		"its own":                            {first, credential("dev", "first", "account"), false},
		"after a move":                       {first, credential("dev", "moved", "account"), false},
		"after kubectl replace":              {first, credential("dev", "first", ""), false},
		"of --client, for a credential":      {"", credential("dev", "first", ""), false},
		"of --client":                        {"", nil, false},
		"of another Cluster's credential":    {HolderOf(credential("alias", "first", "")), nil, false},
		"of a credential that is gone":       {first, nil, true},
		"whose name is another cluster's":    {first, credential("prod", "second", ""), true},
		"whose name is used again":           {first, credential("dev", "second", ""), true},
		"that was replaced, and is back":     {first, credential("dev", "second", "later"), true},
		"that was replaced before any noted": {"", credential("dev", "second", "later"), true},
	} {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
			UID: "account", Annotations: map[string]string{HolderAnnotation: test.holder},
		}}
		stray := IsStray(account, cluster, test.credential)
		if goes := stray || test.credential != nil && IsOfAnother(account, test.credential); goes != test.goes {
			t.Errorf("%s: goes is %t", name, goes)
		}
		if ended := HasEnded(Fingerprint(account), account, cluster, test.credential); ended != test.goes {
			t.Errorf("%s: before a start, ended is %t", name, ended)
		}
	}
}

func TestNoAPIServerStartsWithARightThatWasTakenAway(t *testing.T) {
	cluster, anna := tenant.Cluster{Namespace: "team", Name: "dev"}, Grant{Name: "anna"}
	view := &addonsv1.NestedCredential{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "anna", UID: "first"}}
	view.Spec.ClusterRef.Name, view.Spec.ClusterRoleName = "dev", "view"
	leaving := view.DeepCopy()
	leaving.DeletionTimestamp = new(metav1.Now())
	for name, test := range map[string]struct {
		holder, role string
		credential   *addonsv1.NestedCredential
		ended        bool
	}{
		"the present role":             {HolderOf(view), "view", view, false},
		"a role that it had before":    {HolderOf(view), "admin", view, true},
		"of one that is being deleted": {HolderOf(view), "view", leaving, true},
		"of one that is gone":          {HolderOf(view), "view", nil, true},
		"of --client":                  {"", "admin", nil, false},
	} {
		account := &corev1.ServiceAccount{ObjectMeta: anna.meta(metav1.NamespaceSystem)}
		account.Annotations = map[string]string{HolderAnnotation: test.holder}
		role := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: test.role}
		binding := &rbacv1.ClusterRoleBinding{ObjectMeta: anna.meta(""), RoleRef: role}
		if ended := HasEnded(Fingerprint(binding), account, cluster, test.credential); ended != test.ended {
			t.Errorf("%s: ended is %t", name, ended)
		}
	}
}
