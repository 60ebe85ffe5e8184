package chart

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/manager/addons/internal/content"
	"nestling.example/nestling/manager/addons/internal/inventory"
)

// Objects returns those in the manifest that Helm has stored for a release, each in its namespace.
func Objects(cluster client.Client, release helm.Release, stored *helm.Stored, confidential bool) ([]content.Object, error) {
	objects, err := content.Decode("the release's manifest", []byte(stored.Manifest), confidential)
	if err != nil {
		return nil, err
	}
	return content.Place(cluster, objects, release.Namespace)
}

// Repairable leaves out a release's Jobs, which may delete themselves when they are done and must not run again. Of an object that
// is there twice it keeps the last, as Helm does.
func Repairable(objects []content.Object) []content.Object {
	last := map[inventory.Ref]*unstructured.Unstructured{}
	for _, object := range objects {
		last[inventory.RefOf(object)] = object.Unstructured
	}
	return slices.DeleteFunc(objects, func(object content.Object) bool {
		return object.IsJob() || last[inventory.RefOf(object)] != object.Unstructured
	})
}
