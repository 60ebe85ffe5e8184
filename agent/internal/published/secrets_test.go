package published

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nestling.example/nestling/tenant"
)

func TestATenantsSecretIsOverwrittenOnlyIfItWasMadeForTheObject(t *testing.T) {
	for madeFor, want := range map[string]bool{
		"": false, "stores/shop": true, "stores/gone": true, "stores/neighbour": false, "certificates/shop": false,
	} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{madeForAnnotation: madeFor}}}
		if got := mayOverwrite(secret, "stores", "shop", func(name string) bool { return name != "gone" }); got != want {
			t.Errorf("made for %q: got %v", madeFor, got)
		}
	}
}

func TestAHostSecretIsDeletedOnlyWhenItsObjectNoLongerNamesIt(t *testing.T) {
	prefix := secretPrefix(tenant.Resource{}, "shop")
	named, unnamed := prefix+tenant.Hash("named"), prefix+tenant.Hash("unnamed")
	host := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"withdrawn": []any{named}}}}
	for name, want := range map[string][2]bool{ // With the copy, and without.
		named: {false, true}, unnamed: {true, true}, unnamed + "-derived": {},
		secretPrefix(tenant.Resource{}, "other") + tenant.Hash("unnamed"): {},
	} {
		if got := [2]bool{unusedSecrets(prefix, host)(name), unusedSecrets(prefix, nil)(name)}; got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
