package published

import (
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

func TestATenantLeavesItsVersionOnlyOnceTheManagerKnowsOfIt(t *testing.T) {
	for name, c := range map[string]struct {
		has, known, offered string
		want                bool
	}{
		"as offered":                       {"v1", "v1", "v1", false},
		"restored, and offered the latest": {"v1", "v2", "v2", true},
		"offered its own again":            {"v1", "v2", "v1", false},
		"moved on purpose":                 {"v1", "v1", "v2", false},
		"the manager has kept no versions": {"v1", "", "v2", true},
	} {
		if got := awaitsManager(c.has, c.known, c.offered); got != c.want {
			t.Errorf("%s: got %t, want %t", name, got, c.want)
		}
	}
}

func TestObjectsAreReadAsAnotherVersionOnlyIfTheyMeanTheSame(t *testing.T) {
	crd := func(strategy apiextensionsv1.ConversionStrategyType, specType string) definition {
		root := &apiextensionsv1.JSONSchemaProps{Properties: map[string]apiextensionsv1.JSONSchemaProps{"spec": {Type: specType}}}
		return &apiextensionsv1.CustomResourceDefinition{Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Conversion: &apiextensionsv1.CustomResourceConversion{Strategy: strategy},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{
				{Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: root}},
			},
		}}
	}
	for _, c := range []struct {
		strategy apiextensionsv1.ConversionStrategyType
		specType string
		want     bool
	}{{"None", "object", false}, {"None", "string", true}, {"Webhook", "object", true}} {
		if got := needsConversion(crd(c.strategy, ""), crd("None", "object"), crd("None", c.specType)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestTheTenantsSchemaHasOnlyWhatItMaySet(t *testing.T) {
	host := fixture.Parse[apiextensionsv1.CustomResourceDefinition](t, `spec: {conversion: {strategy: Webhook}, versions: [{name: v0},
		{name: v1, schema: {openAPIV3Schema: {properties: {spec: {type: object, required: [size, tier, image], properties: {
		size: {type: integer}, tier: {type: string, default: large}, image: {type: string}, site: {type: string}}}}}}}]}`)
	for fields, want := range map[string]string{
		"size: {open: true}":      "required: [size], properties: {size: {type: integer}}",
		"tier: {fixed: small}":    "properties: {tier: {type: string, enum: [small]}}",
		"site: {holds: Hostname}": "properties: {site: {type: string, pattern: '^(shop)$'}}",
	} {
		rules := fixture.Parse[tenant.Resource](t, "{version: v1, spec: {children: {"+fields+"}}}")
		got := tenantDefinition(tenant.Allowed{"shop"}, *rules, host).Spec
		fixture.Same(t, fields,
			[]any{len(got.Versions), got.Conversion.Strategy, got.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]},
			[]any{1, apiextensionsv1.NoneConverter, *fixture.Parse[props](t, "{type: object, "+want+"}")})
	}
}
