package shares

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/admit"
)

const nameTheNamespaces = "pick the namespaces by their labels, or all of them by " +
	"matchExpressions: [{key: " + corev1.LabelMetadataName + ", operator: Exists}]"

// sharesSecretsWithAll reports whether a share has Secrets and a selector that may have been left empty by mistake.
func sharesSecretsWithAll(spec infrav1.NestedShareSpec) bool {
	selector := spec.NamespaceSelector
	return len(spec.Secrets) > 0 && selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

// check lets a share come before its sources, as it may from Git. Its status names those that are missing.
func (c *Catalog) check(ctx context.Context, share, _ *infrav1.NestedShare) (verdict admit.Verdict, _ error) {
	path, spec := field.NewPath("spec"), share.Spec
	verdict.Problems = metav1validation.ValidateLabelSelector(spec.NamespaceSelector, metav1validation.LabelSelectorValidationOptions{},
		path.Child("namespaceSelector"))
	if sharesSecretsWithAll(spec) {
		verdict.Problems = append(verdict.Problems, field.Required(path.Child("namespaceSelector"),
			"an empty one would give the Secrets to every cluster; "+nameTheNamespaces))
	}
	for i, shared := range spec.Services {
		name, at := targetMeta(shared).Name, path.Child("services").Index(i).Child("targetName")
		if problems := validation.IsDNS1035Label(name); len(problems) > 0 {
			verdict.Problems = append(verdict.Problems, field.Invalid(at, name, problems[0]))
		}
	}
	for i, shared := range spec.Resources {
		var crd apiextensionsv1.CustomResourceDefinition
		at := path.Child("resources").Index(i)
		switch err := c.host.Live.Get(ctx, client.ObjectKey{Name: string(shared.Name)}, &crd); {
		case apierrors.IsNotFound(err):
			verdict.Warnings = append(verdict.Warnings, fmt.Sprintf("%s: the host has no CustomResourceDefinition %s yet", at, shared.Name))
		case err != nil:
			return verdict, err
		case apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established):
			_, problems := Publish(at, shared, &crd)
			verdict.Problems = append(verdict.Problems, problems...)
		}
	}
	return verdict, nil
}
