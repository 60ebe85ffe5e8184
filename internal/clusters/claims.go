package clusters

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	snapshotv1 "github.com/kubernetes-csi/external-snapshotter/client/v8/apis/volumesnapshot/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/tenant"
)

// BoundClaims returns the host claims of a tenant's own that hold a volume. It reads past the cache,
// which does not have them.
func BoundClaims(ctx context.Context, set owned.Set, options ...client.ListOption) ([]corev1.PersistentVolumeClaim, error) {
	var claims corev1.PersistentVolumeClaimList
	err := set.Host.Live.List(ctx, &claims, append(options, client.MatchingLabels{tenant.Label: string(set.Cluster.ID())})...)
	return slices.DeleteFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool {
		return claim.Namespace == set.Cluster.Namespace || !holdsVolume(claim)
	}), err
}

func holdsVolume(claim corev1.PersistentVolumeClaim) bool {
	return claim.Spec.VolumeName != "" && claim.DeletionTimestamp == nil
}

// PublishedObjects returns how many objects of each shared kind a host namespace's quota counts.
func PublishedObjects(namespaceQuota corev1.ResourceQuota) corev1.ResourceList {
	counts := quota.RemoveZeros(namespaceQuota.Status.Used)
	maps.DeleteFunc(counts, func(name corev1.ResourceName, _ resource.Quantity) bool {
		counted, isCount := strings.CutPrefix(string(name), tenant.CountPrefix)
		return !isCount || slices.Contains(tenant.SyncedGroups, schema.ParseGroupResource(counted).Group)
	})
	return counts
}

// StoredData names those claims, the tenant's snapshots, and the kinds of its objects for the host's operators, behind
// which there may be a database.
func StoredData(ctx context.Context, set owned.Set, options ...client.ListOption) (holders []client.ObjectKey, _ error) {
	claims, claimsErr := BoundClaims(ctx, set, options...)
	for _, claim := range claims {
		holders = append(holders, client.ObjectKeyFromObject(&claim))
	}
	var snapshots snapshotv1.VolumeSnapshotList
	served, err := platform.HasSnapshots(ctx, set.Host)
	if served {
		err = set.Host.Live.List(ctx, &snapshots, append(options, client.MatchingLabels{tenant.Label: string(set.Cluster.ID())})...)
	}
	for _, snapshot := range snapshots.Items {
		if snapshot.DeletionTimestamp == nil {
			holders = append(holders, client.ObjectKeyFromObject(&snapshot))
		}
	}
	var namespaceQuotas corev1.ResourceQuotaList
	err = errors.Join(err, set.Host.Live.List(ctx, &namespaceQuotas, append(options, client.MatchingLabels(set.Labels()))...))
	for _, namespaceQuota := range namespaceQuotas.Items {
		for _, name := range slices.Sorted(maps.Keys(PublishedObjects(namespaceQuota))) {
			kind := strings.TrimPrefix(string(name), tenant.CountPrefix)
			holders = append(holders, client.ObjectKey{Namespace: namespaceQuota.Namespace, Name: kind})
		}
	}
	return holders, errors.Join(claimsErr, err)
}

// AllStoredData adds the claims that an operator has made in the tenant's host namespaces, which may have outlasted their published
// object. They go when the tenant deletes their namespace, as in a plain cluster, but not in a move or under Retain.
func AllStoredData(ctx context.Context, set owned.Set, namespaces []client.Object) ([]client.ObjectKey, error) {
	holders, err := StoredData(ctx, set)
	for _, namespace := range namespaces {
		var claims corev1.PersistentVolumeClaimList
		err = errors.Join(err, set.Host.Live.List(ctx, &claims, client.InNamespace(namespace.GetName())))
		for _, claim := range claims.Items {
			if holdsVolume(claim) && !set.Cluster.ID().Owns(&claim) {
				holders = append(holders, client.ObjectKeyFromObject(&claim))
			}
		}
	}
	return holders, err
}
