package published

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"nestling.example/nestling/agent/internal/crds"
	"nestling.example/nestling/tenant"
)

type props = apiextensionsv1.JSONSchemaProps

// tenantDefinition returns a host CRD cut down to what the tenant may set, so that its API refuses the rest at once.
func tenantDefinition(hostnames tenant.Allowed, resource tenant.Resource, host definition) definition {
	wanted := crds.ForTenant(host)
	wanted.Labels = map[string]string{tenant.SharedLabel: "true"}
	wanted.Spec.Versions = slices.DeleteFunc(wanted.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return version.Name != resource.Version
	})
	for i := range wanted.Spec.Versions {
		version := &wanted.Spec.Versions[i]
		version.Storage, version.SelectableFields = true, nil
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
		whole := version.Schema.OpenAPIV3Schema
		// The status comes from the host, which has checked it.
		status := props{Type: "object", Description: whole.Properties["status"].Description, XPreserveUnknownFields: new(true)}
		version.Schema.OpenAPIV3Schema = &props{Type: "object", Description: whole.Description, Properties: map[string]props{
			"spec": cutDown(hostnames, whole.Properties["spec"], resource.Spec), "status": status,
		}}
	}
	return wanted
}

func cutDown(hostnames tenant.Allowed, schema props, rules *tenant.Field) props {
	switch {
	case rules.Fixed != nil:
		schema.Enum, schema.Default = []apiextensionsv1.JSON{{Raw: rules.Fixed}}, nil
	case rules.Holds == tenant.Hostname:
		schema.Pattern, schema.Default = hostnames.Regexp(), nil
	case rules.Holds == tenant.OwnNamespace:
		schema.Default = nil
	case rules.Holds != "":
		schema.Pattern = "^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$"
	case rules.IsFree():
	default:
		return cutChildren(hostnames, schema, rules)
	}
	return schema
}

// cutChildren drops every rule that could speak of a field which is left out. The host still checks those.
func cutChildren(hostnames tenant.Allowed, whole props, rules *tenant.Field) props {
	schema := props{Type: cmp.Or(whole.Type, "object"), Description: whole.Description, MaxItems: whole.MaxItems}
	if items := rules.Children[tenant.Items]; items != nil && whole.Items != nil {
		schema.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(withoutHistory(cutDown(hostnames, *whole.Items.Schema, items)))}
		return schema
	}
	schema.Properties = map[string]props{}
	if rules.Open {
		schema.XPreserveUnknownFields = whole.XPreserveUnknownFields
	}
	for _, name := range slices.Sorted(maps.Keys(whole.Properties)) {
		child := rules.Children[name]
		if child == nil && !rules.Open {
			continue
		}
		child = cmp.Or(child, &tenant.Field{Open: true})
		schema.Properties[name] = cutDown(hostnames, whole.Properties[name], child)
		if slices.Contains(whole.Required, name) && !child.HasFixed() && child.Holds != tenant.OwnNamespace {
			schema.Required = append(schema.Required, name)
		}
	}
	return schema
}

// keepWithdrawnFields adds to a published CRD those fields of the tenant's present one that are no longer published. Its API would
// prune them from every object, and refuse the manifests that have them. It now refuses only a new value.
func keepWithdrawnFields(resource tenant.Resource, wanted, current *apiextensionsv1.CustomResourceDefinitionVersion) {
	root := wanted.Schema.OpenAPIV3Schema
	root.Properties["spec"] = withWithdrawn(resource.Spec, root.Properties["spec"], current.Schema.OpenAPIV3Schema.Properties["spec"])
}

func withWithdrawn(rules *tenant.Field, wanted, current props) props {
	switch {
	case rules.Open || rules.Fixed != nil:
	case wanted.Items != nil && current.Items != nil:
		*wanted.Items.Schema = withWithdrawn(itemsOf(rules), *wanted.Items.Schema, *current.Items.Schema)
	case wanted.Properties != nil:
		wanted.XPreserveUnknownFields = current.XPreserveUnknownFields
		for name, was := range current.Properties {
			if now, isPublished := wanted.Properties[name]; isPublished {
				wanted.Properties[name] = withWithdrawn(rules.Child(name), now, was)
			} else {
				wanted.Properties[name] = withdrawnField(was)
			}
		}
	}
	return wanted
}

// withdrawnField has a rule that always fails. An API server makes that a warning for a value which has not changed.
func withdrawnField(published props) props {
	const why = "the host's admin no longer publishes this field, and the host keeps its last value; remove it"
	schema := withoutHistory(*published.DeepCopy())
	schema.Description, schema.Default, schema.XValidations = why, nil, nil
	if takesRules(schema) {
		schema.XValidations = apiextensionsv1.ValidationRules{{Rule: "false", Message: why}}
	}
	return schema
}

// takesRules is false for a field that has no type in CEL.
func takesRules(schema props) bool {
	switch {
	case schema.Items != nil:
		return takesRules(*schema.Items.Schema)
	case schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil:
		return takesRules(*schema.AdditionalProperties.Schema)
	}
	return schema.Type != "" || schema.XIntOrString
}

// withoutHistory drops the rules about an earlier value, which need keys that a list may have lost.
func withoutHistory(schema props) props {
	schema.XValidations = slices.DeleteFunc(schema.XValidations, func(check apiextensionsv1.ValidationRule) bool {
		return strings.Contains(check.Rule, "oldSelf")
	})
	for name, child := range schema.Properties {
		schema.Properties[name] = withoutHistory(child)
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		*schema.Items.Schema = withoutHistory(*schema.Items.Schema)
	}
	return schema
}
