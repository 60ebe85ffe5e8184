package platform

import (
	"context"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// SnapshotCRD is there on a host that has VolumeSnapshots.
const SnapshotCRD = "volumesnapshots.snapshot.storage.k8s.io"

// Getter reads one object, from the host or from a cache of it.
type Getter interface {
	Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error
}

// HasKind reports whether the host serves the kind of the named CRD in this version.
func HasKind(ctx context.Context, host Getter, name, version string) (bool, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: name}}
	err := host.Get(ctx, client.ObjectKeyFromObject(crd), crd)
	return Serves(crd, version), client.IgnoreNotFound(err)
}

// HasSnapshots reports whether the host serves VolumeSnapshots.
func HasSnapshots(ctx context.Context, host Getter) (bool, error) {
	return HasKind(ctx, host, SnapshotCRD, "v1")
}

// Serves reports whether objects of a CRD can be made in this version.
func Serves(crd *apiextensionsv1.CustomResourceDefinition, version string) bool {
	isEstablished := apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established)
	return isEstablished && apihelpers.HasServedCRDVersion(crd, version) && crd.DeletionTimestamp == nil
}
