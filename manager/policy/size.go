package policy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
)

func (c *checker) size(spec controlplanev1.NestedControlPlaneSpec) {
	c.count(specPath.Child("replicas"), ptr.Deref(spec.Replicas, 1), "replicas", c.ControlPlane.Replicas)
	c.count(specPath.Child("etcd", "replicas"), spec.Etcd.Replicas, "etcdReplicas", c.ControlPlane.EtcdReplicas)
	c.resources(specPath.Child("apiServer", "resources"), spec.APIServer.Resources)
	c.resources(specPath.Child("controllerManager", "resources"), spec.ControllerManager.Resources)
	c.resources(specPath.Child("etcd", "resources"), spec.Etcd.Resources)
	if storage := spec.Etcd.Storage; storage.Type != controlplanev1.EphemeralStorage {
		c.amount(specPath.Child("etcd", "storage", "size"), corev1.ResourceStorage, storage.SizeOrDefault())
	}
}

func (c *checker) count(path *field.Path, asked int32, limit string, most int32) {
	if most > 0 && asked > most {
		c.refuse(path, fmt.Sprint(asked), "limits.controlPlane."+limit+" is", fmt.Sprint(most))
	}
}

func (c *checker) resources(path *field.Path, asked corev1.ResourceRequirements) {
	for _, name := range slices.Sorted(maps.Keys(c.ControlPlane.Resources)) {
		c.amount(path.Child("requests", string(name)), name, asked.Requests[name])
		c.amount(path.Child("limits", string(name)), name, asked.Limits[name])
	}
}

func (c *checker) amount(path *field.Path, name corev1.ResourceName, asked resource.Quantity) {
	if most, limited := c.ControlPlane.Resources[name]; limited && most.Cmp(asked) < 0 {
		c.refuse(path, asked.String(), "limits.controlPlane.resources."+string(name)+" is", most.String())
	}
}

// ExceededByScale checks the replicas in a control plane's scale subresource.
func (p Policy) ExceededByScale(replicas int32) field.ErrorList {
	c := &checker{Policy: p}
	c.count(specPath.Child("replicas"), replicas, "replicas", p.ControlPlane.Replicas)
	return c.problems
}

// WhyTooMany returns an error if the older NestedClusters or NestedControlPlanes in the namespace use up limits.clusters.
// A part that is not stored yet counts as the newest.
func (p Policy) WhyTooMany(ctx context.Context, host client.Reader, part client.Object, kind client.ObjectList) error {
	if p.Clusters == nil {
		return nil
	}
	if err := host.List(ctx, kind, client.InNamespace(part.GetNamespace())); err != nil {
		return err
	}
	var earlier int32
	isStored := part.GetResourceVersion() != ""
	_ = meta.EachListItem(kind, func(item runtime.Object) error {
		other := item.(client.Object)
		byAge := other.GetCreationTimestamp().Compare(part.GetCreationTimestamp().Time)
		order := cmp.Or(byAge, cmp.Compare(other.GetName(), part.GetName()))
		if other.GetName() != part.GetName() && (order < 0 || !isStored) {
			earlier++
		}
		return nil
	})
	if earlier < *p.Clusters {
		return nil
	}
	return report.Waiting("TooManyClusters",
		"the namespace has the %d clusters that %s allows in limits.clusters; delete one", *p.Clusters, p)
}

// ExceededByCreation is WhyTooMany for admission.
func (p Policy) ExceededByCreation(
	ctx context.Context, host client.Reader, part client.Object, kind client.ObjectList,
) (field.ErrorList, error) {
	err := p.WhyTooMany(ctx, host, part, kind)
	if report.IsWaiting(err) {
		return field.ErrorList{field.Forbidden(field.NewPath("metadata", "namespace"), err.Error())}, nil
	}
	return nil, err
}

// AddedToControlPlane is Added for a control plane. If its version is too old for the policy, it may upgrade through
// other versions that are too old.
func (p Policy) AddedToControlPlane(plane, old *controlplanev1.NestedControlPlane, ownRepository string) field.ErrorList {
	problems := Added(p.ExceededByControlPlane(plane, ownRepository), p.ExceededByControlPlane(old, ownRepository))
	isOnTheWay := !Allowing(p.KubernetesVersions).Has(old.Spec.Version) &&
		slices.ContainsFunc(Allowing(p.KubernetesVersions), func(allowed string) bool {
			return semver.Compare(plane.Spec.Version, strings.Replace(allowed, "*", "0", 1)) < 0
		})
	return slices.DeleteFunc(problems, func(problem *field.Error) bool { return isOnTheWay && problem.Field == "spec.version" })
}
