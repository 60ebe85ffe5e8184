package manifest

import "k8s.io/apimachinery/pkg/runtime"

// Edit changes an object through its Go type.
func Edit[T any](object Object, change func(*T)) (err error) {
	var typed T
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return err
	}
	change(&typed)
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&typed)
	delete(object.Object, "status")
	return err
}
