package admit

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// AuthorMay reports whether the user whose request is being admitted could do this on the host.
func AuthorMay(ctx context.Context, host client.Client, action authorizationv1.ResourceAttributes) (bool, error) {
	request, err := admission.RequestFromContext(ctx)
	if err != nil {
		return false, err
	}
	author := request.UserInfo
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &action, User: author.Username, UID: author.UID, Groups: author.Groups,
		Extra: map[string]authorizationv1.ExtraValue{},
	}}
	for key, value := range author.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(value)
	}
	err = host.Create(ctx, review)
	return review.Status.Allowed, err
}
