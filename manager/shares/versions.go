package shares

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilvalidation "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/tenant"
)

// KindVersions returns the last version of each kind that a tenant with these limits has or has had. A version that its agent has
// reported for such a kind wins. The agent then sees that its report has arrived.
func KindVersions(limits tenant.Limits, reported map[string]string) map[string]string {
	current := map[string]string{}
	for _, published := range limits.Resources {
		current[published.Name()] = published.Version
	}
	versions := labels.Merge(limits.KindVersions, current)
	for kind, version := range reported {
		if versions[kind] != "" {
			versions[kind] = version
		}
	}
	return versions
}

// ReportedVersions returns the versions that an agent has found in its tenant, by the names of their CRDs.
func ReportedVersions(ledger tenant.Ledger) map[string]string {
	reported := map[string]string{}
	for _, value := range ledger.All(tenant.KindVersion) {
		if kind, version, _ := strings.Cut(value, "/"); len(utilvalidation.IsDNS1035Label(version)) == 0 {
			reported[kind] = version
		}
	}
	return reported
}

// publishAs is Publish for a tenant that has a version of the kind already. Nothing could convert its objects, so it stays on
// that one for as long as the host serves it and the share names no other.
func publishAs(version string, shared infrav1.SharedResource, crd *apiextensionsv1.CustomResourceDefinition) (_ Resource, ok bool) {
	if shared.Version != "" && shared.Version != version || !platform.Serves(crd, version) {
		return Resource{}, false
	}
	validation, _ := apihelpers.GetSchemaForVersion(crd, version)
	known := builder{schema: new(validation.OpenAPIV3Schema.Properties["spec"])}
	// A published field that this version lacks can be left out. Every other rule restricts, so it must fit this version.
	shared.Version = version
	shared.Fields = slices.DeleteFunc(slices.Clone(shared.Fields), func(path infrav1.FieldPath) bool { return known.schemaAt(path) == nil })
	published, problems := Publish(field.NewPath("spec", "resources"), shared, crd)
	return published, len(problems) == 0
}

// everyVersion returns each form in which some tenant may have the kinds of a share.
func (c *Catalog) everyVersion(ctx context.Context, share *infrav1.NestedShare) (resources []Resource, _ error) {
	for _, shared := range share.Spec.Resources {
		crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: string(shared.Name)}}
		if _, err := c.Sources.Find(ctx, crd); err != nil {
			return nil, err
		}
		for _, version := range crd.Spec.Versions {
			if published, ok := publishAs(version.Name, shared, crd); ok {
				resources = append(resources, published)
			}
		}
	}
	return resources, nil
}
