package config_test

import (
	"os"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

// A server-side apply that empties any other list removes it, and the limit would go back to its built-in value.
func TestEveryListInAPolicysLimitsIsAtomic(t *testing.T) {
	var definition apiextensionsv1.CustomResourceDefinition
	content, err := os.ReadFile("crd/infrastructure.cluster.x-k8s.io_nestedpolicies.yaml")
	if err == nil {
		err = yaml.Unmarshal(content, &definition)
	}
	if err != nil {
		t.Fatal(err)
	}
	limits := definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties["limits"].Properties
	if limits["storageClasses"].Type != "array" {
		t.Fatal("the limits are not where this test looks")
	}
	for name, field := range limits {
		if field.Type == "array" && ptr.Deref(field.XListType, "atomic") != "atomic" {
			t.Errorf("limits.%s has the list type %s", name, *field.XListType)
		}
	}
}
