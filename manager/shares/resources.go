package shares

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/tenant"
)

type props = apiextensionsv1.JSONSchemaProps

// Resource is a published kind, with the host's schema.
type Resource struct {
	tenant.Resource
	schema *props
}

func (o *offering) addResource(ctx context.Context, shared infrav1.SharedResource) error {
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: string(shared.Name)}}
	if found, err := o.find(ctx, crd); !found {
		return err
	}
	var problems field.ErrorList
	published, stays := publishAs(o.versions[crd.Name], shared, crd)
	if !stays {
		published, problems = Publish(field.NewPath("spec", "resources").Key(crd.Name), shared, crd)
	}
	switch {
	case len(problems) > 0:
		o.addProblem("%v", problems[0])
	case slices.ContainsFunc(o.Resources, func(other Resource) bool { return other.Name() == crd.Name }):
		o.addProblem("%s is offered twice, and the first is used", crd.Name)
	default:
		o.Resources = append(o.Resources, published)
	}
	return nil
}

// Publish returns a share's kind with its published fields, and the paths that do not fit the host's CRD.
func Publish(at *field.Path, shared infrav1.SharedResource, crd *apiextensionsv1.CustomResourceDefinition) (Resource, field.ErrorList) {
	refuse := func(name, value, why string) (Resource, field.ErrorList) {
		return Resource{}, field.ErrorList{field.Invalid(at.Child(name), value, why)}
	}
	stored, _ := apihelpers.GetCRDStorageVersion(crd) // The host has checked that it has one.
	version := cmp.Or(shared.Version, stored)
	switch group := crd.Spec.Group; {
	case crd.Spec.Scope != apiextensionsv1.NamespaceScoped:
		return refuse("name", crd.Name, "only a namespaced kind can be shared")
	case slices.Contains(tenant.SyncedGroups, group) || strings.HasSuffix(group, clusterv1.GroupVersion.Group):
		return refuse("name", crd.Name, "Nestling itself works with this group, and cannot share it")
	case !platform.Serves(crd, version):
		return refuse("version", version, "the host does not serve it")
	}
	validation, _ := apihelpers.GetSchemaForVersion(crd, version)
	spec := validation.OpenAPIV3Schema.Properties["spec"]
	b := builder{root: &tenant.Field{}, schema: &spec}
	for i, path := range shared.Fields {
		if found, _ := b.descend(at.Child("fields").Index(i), path); found != nil {
			found.Open = true
		}
	}
	for i, path := range shared.Hostnames {
		b.addString(at.Child("hostnames").Index(i), path, tenant.Hostname)
	}
	for i, secret := range shared.Secrets {
		b.addSecret(at.Child("secrets").Index(i).Child("field"), secret)
	}
	if shared.FixedSpec != nil {
		b.fix(at.Child("fixedSpec"), "spec", shared.FixedSpec.Raw)
	}
	inheritOpen(b.root)
	setKeys(b.root, b.schema)
	return Resource{tenant.Resource{
		Group: crd.Spec.Group, Version: version, Plural: crd.Spec.Names.Plural, Kind: crd.Spec.Names.Kind,
		Definition: fmt.Sprint(crd.UID, "/", crd.Generation), Spec: b.root,
	}, validation.OpenAPIV3Schema}, b.problems
}

// builder makes a tree of fields out of paths.
type builder struct {
	root     *tenant.Field
	schema   *props
	problems field.ErrorList
}

func steps(path infrav1.FieldPath) []string {
	return strings.Split(strings.ReplaceAll(string(path), tenant.Items, "."+tenant.Items), ".")[1:]
}

// childSchema returns nil for a field that the schema does not have.
func childSchema(parent *props, name string) *props {
	if name == tenant.Items && parent.Items != nil {
		return parent.Items.Schema
	}
	if child, found := parent.Properties[name]; found {
		return &child
	}
	return nil
}

func (b *builder) schemaAt(path infrav1.FieldPath) *props {
	schema := b.schema
	for _, step := range steps(path) {
		schema = childSchema(schema, step)
		if schema == nil {
			break
		}
	}
	return schema
}

// descend adds a path to the tree. It returns nil for one that the kind does not have.
func (b *builder) descend(at *field.Path, path infrav1.FieldPath) (*tenant.Field, *props) {
	schema, node := b.schemaAt(path), b.root
	if schema == nil {
		b.problems = append(b.problems, field.Invalid(at, path, "the kind has no such field; write [] after a list to reach its items"))
		return nil, nil
	}
	for _, step := range steps(path) {
		if node.Children == nil {
			node.Children = map[string]*tenant.Field{}
		}
		node.Children[step] = cmp.Or(node.Children[step], &tenant.Field{})
		node = node.Children[step]
	}
	return node, schema
}

func (b *builder) addString(at *field.Path, path infrav1.FieldPath, holds tenant.Content) {
	switch found, schema := b.descend(at, path); {
	case found == nil:
	case schema.Type != "string":
		b.problems = append(b.problems, field.Invalid(at, path, "must be a string; write [] after a list of strings"))
	case found.Holds != "":
		b.problems = append(b.problems, field.Duplicate(at, path))
	default:
		found.Holds = holds
	}
}

// addSecret also restricts the namespace field beside the name, if there is one. Otherwise it could name any Secret on the host.
func (b *builder) addSecret(at *field.Path, secret infrav1.SecretField) {
	holds := tenant.SecretToHost
	if secret.Direction == infrav1.SecretToTenant {
		holds = tenant.SecretToTenant
	}
	b.addString(at, secret.Field, holds)
	for name, namespace := range map[string]string{".name": ".namespace", "Name": "Namespace"} {
		stem, found := strings.CutSuffix(string(secret.Field), name)
		if beside := infrav1.FieldPath(stem + namespace); found && b.schemaAt(beside) != nil {
			b.addString(at, beside, tenant.OwnNamespace)
		}
	}
}

// fix fixes each leaf of a value by itself, so that a tenant may still set the fields beside them.
func (b *builder) fix(at *field.Path, path infrav1.FieldPath, value json.RawMessage) {
	found, schema := b.descend(at, path)
	if found == nil {
		return
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &fields) != nil || len(schema.Properties) == 0 {
		found.Fixed = asStored(value, schema)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		b.fix(at, path+"."+infrav1.FieldPath(name), fields[name])
	}
}

// setKeys notes the keys of each list whose items can have fields that are not published.
func setKeys(parent *tenant.Field, schema *props) {
	if item := parent.Children[tenant.Items]; item != nil && !item.Open && publishesAll(item, schema.XListMapKeys) {
		parent.Keys = schema.XListMapKeys
	}
	for name, child := range parent.Children {
		setKeys(child, childSchema(schema, name))
	}
}

func inheritOpen(parent *tenant.Field) {
	for _, child := range parent.Children {
		child.Open = child.Open || parent.Open
		inheritOpen(child)
	}
}
