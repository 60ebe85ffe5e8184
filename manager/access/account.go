package access

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/patch"
)

// ensureAccount returns a credential's ServiceAccount, after noting each one's UID on the other.
func ensureAccount(
	ctx context.Context, host *owned.Host, rights grant.Grant, credential *addonsv1.NestedCredential,
) (*corev1.ServiceAccount, error) {
	account, err := rights.Account(ctx)
	isHeld := account.Annotations[grant.HolderAnnotation] == grant.HolderOf(credential)
	if err != nil || grant.NotedAccount(credential) == account.UID && isHeld {
		return account, err
	}
	// The cache may lack what the last pass has noted.
	latest := &addonsv1.NestedCredential{}
	if err := host.Live.Get(ctx, client.ObjectKeyFromObject(credential), latest); err != nil {
		return nil, err
	}
	if grant.IsOfAnother(account, latest) {
		if _, err := rights.Revoke(ctx); err != nil {
			return nil, err
		}
		account, err = rights.Account(ctx)
		if err != nil {
			return nil, err
		}
	}
	if err := annotate(ctx, host, latest, grant.AccountAnnotation, string(account.UID)); err != nil {
		return nil, err
	}
	return account, annotate(ctx, rights.Cluster, account, grant.HolderAnnotation, grant.HolderOf(latest))
}

func annotate(ctx context.Context, to client.Writer, object client.Object, key, value string) error {
	return patch.Edit(ctx, to, object, func() { object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value})) })
}
