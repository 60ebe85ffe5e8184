// Package clusters finds the Cluster API Cluster that an object belongs to, and the other parts of that Cluster.
package clusters

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const tenantIndex, partIndex = "tenantID", "part"

const noOwnerReason = "WaitingForCluster"

// ErrNoOwner is the state of a resource that no Cluster has claimed yet.
var ErrNoOwner = report.Waiting(noOwnerReason, "waiting for a Cluster that refers to this object")

// EndpointsIndex finds the Services that have hand-made endpoints in a host namespace.
const EndpointsIndex = "endpoints"

// Index adds EndpointsIndex to the cache, and lets it find a Cluster by its tenant ID and by the parts that it refers to.
func Index(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		indexer.IndexField(ctx, &corev1.Service{}, EndpointsIndex, func(service client.Object) []string {
			_, namespaces := tenant.SelectingEndpoints(*service.(*corev1.Service))
			return namespaces
		}),
		indexer.IndexField(ctx, &clusterv1.Cluster{}, tenantIndex, func(cluster client.Object) []string {
			return []string{string(Tenant(cluster).ID())}
		}),
		indexer.IndexField(ctx, &clusterv1.Cluster{}, partIndex, func(cluster client.Object) []string {
			spec := cluster.(*clusterv1.Cluster).Spec
			infrastructure, plane := spec.InfrastructureRef, spec.ControlPlaneRef
			return []string{infrastructure.Kind + "/" + infrastructure.Name, plane.Kind + "/" + plane.Name}
		}))
}

// Tenant returns the tenant that a Cluster is.
func Tenant(cluster metav1.Object) tenant.Cluster {
	return tenant.Cluster{Namespace: cluster.GetNamespace(), Name: cluster.GetName()}
}

// Owner returns the Cluster that owns an object, or nil if none does.
func Owner(ctx context.Context, host client.Client, object metav1.ObjectMeta) (*clusterv1.Cluster, error) {
	cluster, err := util.GetOwnerCluster(ctx, host, object)
	return cluster, client.IgnoreNotFound(err)
}

// OwnerOfPart returns the Cluster and the tenant of a NestedCluster or NestedControlPlane. The tenant outlasts
// a Cluster that was forced away, so that cleaning up still works. A copy that the Cluster does not refer to has
// neither, or deleting it would delete the tenant.
func OwnerOfPart(ctx context.Context, host client.Client, part metav1.ObjectMeta, kind string) (*clusterv1.Cluster, tenant.Cluster, error) {
	if OwnerTenant(&part).Name == "" {
		if cluster := comingOwner(ctx, host, &part, kind); cluster != nil {
			return cluster, Tenant(cluster), nil
		}
	}
	cluster, err := Owner(ctx, host, part)
	if cluster != nil && partName(cluster, kind) != part.Name {
		return nil, tenant.Cluster{}, nil
	}
	return cluster, OwnerTenant(&part), err
}

// comingOwner returns the Cluster that Cluster API is about to make a part's owner, which takes it two seconds.
// Its finalizer shows that Cluster API has seen it, and will delete the part before it.
func comingOwner(ctx context.Context, host client.Reader, part metav1.Object, kind string) *clusterv1.Cluster {
	var found clusterv1.ClusterList
	err := host.List(ctx, &found, client.InNamespace(part.GetNamespace()), client.MatchingFields{partIndex: kind + "/" + part.GetName()})
	if err != nil || len(found.Items) != 1 || !slices.Contains(found.Items[0].Finalizers, clusterv1.ClusterFinalizer) {
		return nil
	}
	return &found.Items[0]
}

func partName(cluster *clusterv1.Cluster, kind string) string {
	for _, ref := range []clusterv1.ContractVersionedObjectReference{infrastructureRef(cluster), cluster.Spec.ControlPlaneRef} {
		if ref.Kind == kind {
			return ref.Name
		}
	}
	return ""
}

// OwnerTenant returns the tenant that an object's owner references name. Its name is empty if they name none.
func OwnerTenant(object metav1.Object) tenant.Cluster {
	owner := tenant.Cluster{Namespace: object.GetNamespace()}
	for _, ref := range object.GetOwnerReferences() {
		if ref.Kind == clusterv1.ClusterKind && strings.HasPrefix(ref.APIVersion, clusterv1.GroupVersion.Group+"/") {
			owner.Name = ref.Name
		}
	}
	return owner
}

// Living returns the Cluster with this name, or nil if there is none or it is being deleted.
func Living(ctx context.Context, host client.Reader, name tenant.Cluster) (*clusterv1.Cluster, error) {
	cluster := &clusterv1.Cluster{}
	if err := host.Get(ctx, client.ObjectKey(name), cluster); err != nil || cluster.DeletionTimestamp != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return cluster, nil
}

// IsPaused reports whether a Cluster or one of its parts is paused. Nestling never deletes such a Cluster.
func IsPaused(cluster *clusterv1.Cluster, nested *infrav1.NestedCluster, plane *controlplanev1.NestedControlPlane) bool {
	return annotations.IsPaused(cluster, cluster) || annotations.HasPaused(nested) || annotations.HasPaused(plane)
}

// IsNested reports whether a Cluster refers to one of Nestling's resources.
func IsNested(cluster *clusterv1.Cluster) bool {
	return cluster.Spec.InfrastructureRef.Kind == infrav1.NestedClusterKind ||
		cluster.Spec.ControlPlaneRef.Kind == controlplanev1.NestedControlPlaneKind
}

const (
	// PoolLabel has the name of the pool that has made a Cluster.
	PoolLabel = tenant.Domain + "/pool"
	// CheckoutLabel has the UID of the checkout that has a Cluster.
	CheckoutLabel = tenant.Domain + "/checkout"
)

// AwaitsCheckout reports whether a Cluster is still in its pool.
func AwaitsCheckout(cluster *clusterv1.Cluster) bool {
	return cluster.Labels[PoolLabel] != "" && cluster.Labels[CheckoutLabel] == ""
}

// RequireReleased returns nil if an object's owner has labelled it for a cluster's use. A spec's author need not be able to read it.
func RequireReleased(kind string, object metav1.Object, cluster tenant.Cluster) error {
	if marks := object.GetLabels(); marks[addonsv1.ShareableLabel] != "true" && marks[clusterv1.ClusterNameLabel] != cluster.Name {
		return fmt.Errorf("the %s %q is not meant for this cluster; label it %s=%s, or for all clusters here %s=true",
			kind, object.GetName(), clusterv1.ClusterNameLabel, cluster.Name, addonsv1.ShareableLabel)
	}
	return nil
}

// Missing is the state of a resource whose Cluster does not exist.
func Missing(name string) error {
	return report.Waiting(noOwnerReason, "waiting for the cluster %q to exist", name)
}

// ServiceDomain returns a Cluster's DNS domain.
func ServiceDomain(cluster *clusterv1.Cluster) string {
	if domain := cluster.Spec.ClusterNetwork.ServiceDomain; domain != "" {
		return domain
	}
	return "cluster.local"
}

const firstServiceCIDR = "kubernetes"

// MoreServiceRanges returns, in order, those of the ServiceCIDRs that the host has beside its first.
func MoreServiceRanges(ctx context.Context, host client.Reader) (ranges []string, _ error) {
	var all networkingv1.ServiceCIDRList
	err := host.List(ctx, &all)
	for _, item := range all.Items {
		if item.Name != firstServiceCIDR {
			ranges = append(ranges, item.Spec.CIDRs...)
		}
	}
	slices.Sort(ranges)
	return ranges, err
}

// ServiceRanges returns those of the host's first ServiceCIDR, with which a tenant's API server starts.
func ServiceRanges(ctx context.Context, host client.Reader) ([]string, error) {
	var ranges networkingv1.ServiceCIDR
	if err := host.Get(ctx, client.ObjectKey{Name: firstServiceCIDR}, &ranges); err != nil {
		return nil, fmt.Errorf("read the host's service range (the host must run Kubernetes 1.33 or later): %w", err)
	}
	return ranges.Spec.CIDRs, nil
}

// Infrastructure returns a Cluster's NestedCluster.
func Infrastructure(ctx context.Context, host client.Reader, cluster *clusterv1.Cluster) (*infrav1.NestedCluster, error) {
	nested := &infrav1.NestedCluster{}
	return nested, follow(ctx, host, cluster, "infrastructureRef", infrastructureRef(cluster), infrav1.NestedClusterKind, nested)
}

// ControlPlane returns a Cluster's NestedControlPlane.
func ControlPlane(ctx context.Context, host client.Reader, cluster *clusterv1.Cluster) (*controlplanev1.NestedControlPlane, error) {
	plane := &controlplanev1.NestedControlPlane{}
	return plane, follow(ctx, host, cluster, "controlPlaneRef", cluster.Spec.ControlPlaneRef, controlplanev1.NestedControlPlaneKind, plane)
}

func follow(
	ctx context.Context, host client.Reader, cluster *clusterv1.Cluster,
	field string, ref clusterv1.ContractVersionedObjectReference, kind string, into client.Object,
) error {
	if ref.Kind != kind {
		return report.Waiting("WaitingFor"+kind, "waiting for the Cluster's spec.%s to name a %s", field, kind)
	}
	err := host.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: ref.Name}, into)
	if err != nil && client.IgnoreNotFound(err) == nil {
		return report.Waiting("WaitingFor"+kind, "waiting for the %s %q, which the Cluster's spec.%s names", kind, ref.Name, field)
	}
	return err
}

// NameInAddon is the name of a cluster in an addon's status.
func NameInAddon(addon *addonsv1.NestedAddon, cluster client.Object) string {
	if addon.Spec.Baseline == nil {
		return cluster.GetName()
	}
	return client.ObjectKeyFromObject(cluster).String()
}
