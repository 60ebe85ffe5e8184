package issuer

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/tenant"
)

func TestAnIssuerIsServedOnlyAtItsOwnPathWithOrWithoutAnID(t *testing.T) {
	records := cache.NewIndexer(cache.MetaNamespaceKeyFunc, nil)
	for name, url := range map[string]string{"new": "https://id.test/base/team/new/abc", "old": "https://id.test/base/team/old"} {
		err := records.Add(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: tenant.NewID("team", name).IssuerConfigMap()},
			Data:       map[string]string{tenant.IssuerURLsKey: url, tenant.IssuerKeysKey: name},
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"/base/team/new/abc": "new", "/base/team/new": "", "/base/team/new/xyz": "",
		"/base/team/old": "old", "/base/team/old/abc": "", "/team/old": "", "/": "", "": "",
	} {
		issuer, keys := find(corelisters.NewConfigMapLister(records).ConfigMaps("system"), "id.test", path)
		if keys != want || (issuer == "https://id.test"+path) != (want != "") {
			t.Errorf("%s: got the issuer %q with the keys %q", path, issuer, keys)
		}
	}
}
