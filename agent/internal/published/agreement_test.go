package published

import (
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"

	"nestling.example/nestling/agent/internal/fixture"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/test/admission"
	_ "nestling.example/nestling/test/seeded"
)

func someOf[T any](t *rapid.T, all ...T) []T {
	return slices.DeleteFunc(all, func(T) bool { return rapid.IntRange(0, 2).Draw(t, "left out") > 0 })
}

var anyShare = rapid.Custom(func(t *rapid.T) infrav1.SharedResource {
	fixed := someOf(t, `"size": 1`, `"labels": {"a": "shop"}`, `"disk": {"class": "shop"}`, `"routes": [{"raw": "shop"}]`)
	return infrav1.SharedResource{
		Fields: someOf[infrav1.FieldPath](t, "spec.size", "spec.tier", "spec.aliases", "spec.labels", "spec.login", "spec.login.key",
			"spec.disk", "spec.disk.size", "spec.tuning.trace", "spec.users", "spec.users[].name", "spec.users[].role", "spec.routes"),
		Hostnames: someOf[infrav1.FieldPath](t, "spec.host", "spec.aliases[]", "spec.routes[].host"),
		Secrets: someOf(t, infrav1.SecretField{Field: "spec.login.name"},
			infrav1.SecretField{Field: "spec.outputName", Direction: infrav1.SecretToTenant}),
		FixedSpec: &apiextensionsv1.JSON{Raw: []byte("{" + strings.Join(fixed, ", ") + "}")},
	}
})

// valueOf draws a value that fits the host's schema. It never draws a default, which only the host lets pass in any field.
func valueOf(t *rapid.T, schema props) any {
	switch schema.Type {
	case "string":
		return rapid.SampledFrom([]string{"web.apps.test", "shop", "Not_A_Name"}).Draw(t, "text")
	case "integer":
		return rapid.Int64Range(1, 2).Draw(t, "number")
	case "boolean":
		return rapid.Bool().Draw(t, "flag")
	case "array":
		items := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "items") {
			items = append(items, valueOf(t, *schema.Items.Schema))
		}
		return items
	}
	if schema.AdditionalProperties != nil {
		return map[string]any{"a": valueOf(t, *schema.AdditionalProperties.Schema)}
	}
	fields := map[string]any{}
	for _, name := range someOf(t, slices.Sorted(maps.Keys(schema.Properties))...) {
		child := schema.Properties[name]
		value := valueOf(t, child)
		if child.Default == nil || !reflect.DeepEqual(value, map[string]any{}) {
			fields[name] = value
		}
	}
	return fields
}

// unchecked turns the agent's result into what it would write without its checks: a value that it has refused stays as it was given.
func unchecked(rules *tenant.Field, given, result any) any {
	switch {
	case given == nil:
		return result
	case rules == nil || rules.Fixed != nil || result == nil || rules.Holds == tenant.OwnNamespace && given != "shop":
		return given
	}
	switch typed := result.(type) {
	case map[string]any:
		for name, value := range given.(map[string]any) {
			typed[name] = unchecked(rules.Child(name), value, typed[name])
		}
	case []any:
		for i, item := range given.([]any) {
			typed[i] = unchecked(rules.Child(tenant.Items), item, typed[i])
		}
	}
	return result
}

// served is a CRD as an API server uses it.
type served struct {
	schema    *structural.Structural
	validator validation.SchemaValidator
}

func serve(t *testing.T, crd definition) served {
	t.Helper()
	var internal apiextensions.JSONSchemaProps
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(root, &internal, nil); err != nil {
		t.Fatal(err)
	}
	schema, err := structural.NewStructural(&internal)
	if err != nil {
		t.Fatal(err)
	}
	validator, _, err := validation.NewSchemaValidator(&internal)
	if err != nil {
		t.Fatal(err)
	}
	return served{schema, validator}
}

// prune returns the fields that it has dropped.
func (s served) prune(o object) []string {
	return pruning.PruneWithOptions(o.Object, s.schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
}

func TestTheTenantsSchemaTheAgentAndTheHostsPolicyAgree(t *testing.T) {
	content, err := os.ReadFile("../../../test/testdata/stores.yaml")
	if err != nil {
		t.Fatal(err)
	}
	crd, settings := fixture.Parse[apiextensionsv1.CustomResourceDefinition](t, string(content)), fixture.Tenant()
	settings.Limits.Hostnames = tenant.Allowed{"*.apps.test"}
	host, hostNamespace := serve(t, crd), settings.ID.HostNamespace("shop")

	// Compiling a policy is slow, so there are few shares and many objects.
	type offer struct {
		rules     tenant.Resource
		inTenant  served
		policy    admission.Policy
		namespace *corev1.Namespace
	}
	var offers []offer
	for seed := range 30 {
		published, problems := shares.Publish(field.NewPath("spec"), anyShare.Example(seed), crd)
		if len(problems) > 0 {
			t.Fatal(problems)
		}
		limits := map[string]string{
			tenant.LimitAnnotation(shares.ResourcesLimit): published.ID(),
			tenant.LimitAnnotation("hostnames"):           settings.Limits.Hostnames.Regexp(),
		}
		offers = append(offers, offer{
			published.Resource, serve(t, tenantDefinition(settings.Limits.Hostnames, published.Resource, crd.DeepCopy())),
			admission.Compile(t, shares.Guard([]shares.Resource{published})),
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: hostNamespace, Annotations: limits}},
		})
	}

	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		o := offers[rapid.IntRange(0, len(offers)-1).Draw(t, "share")]
		source := &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "a.test/v1", "kind": "Store", "metadata": map[string]any{"namespace": "shop", "name": "s"},
			"spec": valueOf(t, crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]),
		}}
		if rapid.Bool().Draw(t, "pruned") {
			o.inTenant.prune(source)
		}
		defaulting.Default(source.Object, o.inTenant.schema)
		t.Log(source.Object["spec"])

		copied, _, refusal := hostCopy(settings, o.rules, source, nil)
		verdicts[refusal == nil]++
		dropped, invalid := o.inTenant.prune(source.DeepCopy()), validation.ValidateCustomResource(nil, source.Object, o.inTenant.validator)
		fitsSchema := len(dropped)+len(invalid) == 0
		// A schema cannot know an object's namespace.
		isUpToAgent := fixture.FieldAtFault(refusal) == "spec.login.namespace"
		if fitsSchema != (refusal == nil) && !isUpToAgent {
			t.Fatalf("the schema drops %v and refuses %v, but the agent says: %v", dropped, invalid, refusal)
		}

		if refusal != nil {
			p := &publishing{settings: settings, namespace: "shop", secretPrefix: secretPrefix(o.rules, "s")}
			copied = source.DeepCopy()
			copied.Object["spec"] = unchecked(o.rules.Spec, source.Object["spec"], p.value("spec", o.rules.Spec, copied.Object["spec"]))
		}
		defaulting.Default(copied.Object, host.schema)
		refusals, err := o.policy.Refusals(admission.Request{User: admission.Agent, Namespace: o.namespace, Object: copied})
		if err != nil || (len(refusals) == 0) != (refusal == nil) {
			t.Fatalf("the host says %q and %v to %v, but the agent says: %v", refusals, err, copied.Object["spec"], refusal)
		}
	})
	if min(verdicts[true], verdicts[false])*10 < max(verdicts[true], verdicts[false]) {
		t.Errorf("the objects are too one-sided to show much: %v", verdicts)
	}
}
