package addons

import (
	"context"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/admit"
	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/manager/addons/internal/content"
)

func (r *reconciler) check(ctx context.Context, addon, _ *addonsv1.NestedAddon) (admit.Verdict, error) {
	path := field.NewPath("spec")
	problems := metavalidation.ValidateLabelSelector(addon.Spec.ClusterSelector, metavalidation.LabelSelectorValidationOptions{},
		path.Child("clusterSelector"))
	if addon.Spec.Helm != nil {
		if release := content.ReleaseOf(addon); !helm.ValidName(release.Name) {
			problems = append(problems, field.Invalid(path.Child("helm", "releaseName"), release.Name,
				"Helm needs up to 53 lower-case letters, digits, dashes and dots; set it"))
		}
	}
	for i, source := range addon.Spec.Manifests {
		if source.ConfigMapRef == nil {
			continue
		}
		name := source.ConfigMapRef.Name
		read := authorizationv1.ResourceAttributes{Namespace: addon.Namespace, Verb: "get", Resource: "configmaps", Name: name}
		readable, err := admit.AuthorMay(ctx, r.host, read)
		if err != nil {
			return admit.Verdict{}, err
		}
		if !readable {
			refPath := path.Child("manifests").Index(i).Child("configMapRef")
			problems = append(problems, field.Forbidden(refPath, fmt.Sprintf("you may not read the ConfigMap %q yourself", name)))
		}
	}
	return admit.Verdict{Problems: problems}, nil
}
