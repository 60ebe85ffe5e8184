package helm

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/kube"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

const (
	// OwnerAnnotation has the name of the addon that may delete an object.
	OwnerAnnotation = tenant.Domain + "/addon"
	// LeftAnnotation is on an object that an addon no longer has, and has not deleted. Any chart may take it over.
	LeftAnnotation = tenant.Domain + "/left-by"
)

// Object names one in a cluster, whatever its API version.
type Object struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

var dataKinds = []schema.GroupKind{
	{Kind: "Namespace"}, {Kind: "PersistentVolumeClaim"}, {Kind: "PersistentVolume"},
	{Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshot"}, {Group: "snapshot.storage.k8s.io", Kind: "VolumeSnapshotContent"},
}

func (o Object) String() string {
	return o.Kind + " " + strings.TrimPrefix(o.Namespace+"/"+o.Name, "/")
}

// Object names a release as if it were one, so that an addon can claim and remove it like the others.
func (r Release) Object() Object { return Object{"helm.sh", "Release", r.Namespace, r.Name} }

// Release is the reverse of Release.Object. It reports false for any other object.
func (o Object) Release() (Release, bool) {
	release := Release{Namespace: o.Namespace, Name: o.Name}
	return release, o == release.Object()
}

// IsData reports whether an object is a namespace, a claim, a volume or a snapshot.
func (o Object) IsData() bool {
	return slices.Contains(dataKinds, schema.GroupKind{Group: o.Group, Kind: o.Kind})
}

// IsNamespace reports whether it is one.
func (o Object) IsNamespace() bool { return o.Group == "" && o.Kind == "Namespace" }

// IsCRD reports whether it is a CustomResourceDefinition.
func (o Object) IsCRD() bool {
	return o.Group == "apiextensions.k8s.io" && o.Kind == "CustomResourceDefinition"
}

// spares reports whether Helm must not delete an object, because the manager decides that. A hook's claim is its scratch space.
func (t Task) spares(object Object, isHook bool) bool {
	if isHook {
		return object.IsNamespace()
	}
	return object.IsData() || object.IsCRD() || slices.Contains(t.Spare, object)
}

// sparingClient is what Helm writes with. In place of deleting an object that the task spares, it leaves it to the addon.
type sparingClient struct {
	*kube.Client
	task Task
}

func (c sparingClient) Delete(objects kube.ResourceList, policy metav1.DeletionPropagation) (*kube.Result, []error) {
	spared := objects.Filter(c.spares)
	if err := c.leave(spared); err != nil {
		return nil, []error{err}
	}
	if len(spared) == len(objects) {
		return &kube.Result{}, nil
	}
	return c.Client.Delete(objects.Difference(spared), policy)
}

// Update deletes what is among the objects that a release had, and not among those that it has.
func (c sparingClient) Update(had, has kube.ResourceList, options ...kube.ClientUpdateOption) (*kube.Result, error) {
	spared := had.Difference(has).Filter(c.spares)
	result, err := c.Client.Update(had.Difference(spared), has, options...)
	if err != nil {
		return result, err
	}
	return result, c.leave(spared)
}

// Build takes over the objects that an addon has left. Helm validates just those that it is about to apply, and does
// so before it checks that they are the release's.
func (c sparingClient) Build(manifest io.Reader, validate bool) (kube.ResourceList, error) {
	objects, err := c.Client.Build(manifest, validate)
	if err != nil || !validate {
		return objects, err
	}
	var marks metav1.ObjectMeta
	Mark(&marks, c.task.Release)
	annotations := map[string]any{OwnerAnnotation: nil, LeftAnnotation: nil}
	for key, value := range marks.Annotations {
		annotations[key] = value
	}
	for _, object := range objects {
		// Helm says so if it cannot read one.
		if live, err := read(object); err == nil && live.GetAnnotations()[LeftAnnotation] != "" {
			if err := patchMetadata(object, map[string]any{"labels": marks.Labels, "annotations": annotations}); err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
}

func (c sparingClient) spares(object *resource.Info) bool {
	kind, isHook := object.Mapping.GroupVersionKind, false
	if declared, err := meta.Accessor(object.Object); err == nil {
		isHook = declared.GetAnnotations()[releasev1.HookAnnotation] != ""
	}
	return c.task.spares(Object{kind.Group, kind.Kind, object.Namespace, object.Name}, isHook)
}

// leave gives the addon those of the objects that Helm would have deleted.
func (c sparingClient) leave(objects kube.ResourceList) (problem error) {
	for _, object := range objects {
		live, err := read(object)
		if err == nil && c.task.Release.mayDelete(live) {
			marks := map[string]string{OwnerAnnotation: c.task.Addon, LeftAnnotation: c.task.Addon}
			err = patchMetadata(object, map[string]any{"annotations": marks})
		}
		problem = errors.Join(problem, client.IgnoreNotFound(err))
	}
	return problem
}

func (r Release) mayDelete(live metav1.Object) bool {
	marks := live.GetAnnotations()
	return marks[nameAnnotation] == r.Name && marks[namespaceAnnotation] == r.Namespace && marks[kube.ResourcePolicyAnno] != kube.KeepPolicy
}

func read(object *resource.Info) (metav1.Object, error) {
	live, err := resource.NewHelper(object.Client, object.Mapping).Get(object.Namespace, object.Name)
	if err != nil {
		return nil, err
	}
	return meta.Accessor(live)
}

func patchMetadata(object *resource.Info, metadata map[string]any) error {
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err == nil {
		helper := resource.NewHelper(object.Client, object.Mapping).WithFieldManager(FieldManager)
		_, err = helper.Patch(object.Namespace, object.Name, types.MergePatchType, patch, nil)
	}
	return err
}
