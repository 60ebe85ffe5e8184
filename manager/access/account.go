package access

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/owned"
)

// ensureAccount returns a credential's ServiceAccount, once each of the two records the other.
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
		if account, err = rights.Account(ctx); err != nil {
			return nil, err
		}
	}
	unnoted, unheld := client.MergeFrom(latest.DeepCopy()), client.MergeFrom(account.DeepCopy())
	metav1.SetMetaDataAnnotation(&latest.ObjectMeta, grant.AccountAnnotation, string(account.UID))
	if err := host.Patch(ctx, latest, unnoted); err != nil {
		return nil, err
	}
	metav1.SetMetaDataAnnotation(&account.ObjectMeta, grant.HolderAnnotation, grant.HolderOf(latest))
	return account, rights.Cluster.Patch(ctx, account, unheld)
}
