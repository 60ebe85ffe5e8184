// Package content reads an addon's sources, and turns them into the objects and the chart that one cluster is to get.
package content

import (
	"encoding/base64"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"nestling.example/nestling/internal/helm"
	"nestling.example/nestling/internal/manifest"
)

// Content is what an addon's sources hold.
type Content struct {
	Objects []Object
	// Namespaces are created if they are missing, but do not belong to the addon.
	Namespaces []string
	// Chart is nil unless the addon is a Helm release.
	Chart *helm.Task
	// EmptySource names one that holds no object, as a file does when the command that was to write it has failed.
	EmptySource string
	// LacksValues is the same for a chart's values files.
	LacksValues bool
	// Revision changes when any of this does.
	Revision string
	// SourceRevision is the Revision before For replaced the variables. It is empty if variables are off.
	SourceRevision string

	// copies counts the Objects at the start that are copies of Secrets.
	copies       int
	hasVariables bool
}

// Object is one thing to apply.
type Object struct {
	manifest.Object
	// Confidential objects hold secret values, which the cluster may quote when it refuses them.
	Confidential bool
}

// Annotate adds an annotation.
func (o Object) Annotate(key, value string) {
	o.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{key: value}))
}

// IsJob reports whether it is one.
func (o Object) IsJob() bool {
	return o.GroupVersionKind().GroupKind() == batchv1.SchemeGroupVersion.WithKind("Job").GroupKind()
}

// Decode reads the objects in a YAML or JSON file, and makes them fit for server-side apply.
func Decode(source string, data []byte, confidential bool) ([]Object, error) {
	decoded, err := manifest.Decode(source, data)
	if err != nil {
		return nil, invalidSource("%v", err)
	}
	objects := make([]Object, len(decoded))
	for i, found := range decoded {
		if isSecret(found.Unstructured) {
			foldStringData(found.Unstructured)
		}
		// What `kubectl get -o yaml` adds would make every apply fail.
		for _, field := range []string{"resourceVersion", "uid", "creationTimestamp", "generation", "managedFields"} {
			unstructured.RemoveNestedField(found.Object, "metadata", field)
		}
		delete(found.Object, "status")
		objects[i] = Object{found, confidential || isSecret(found.Unstructured)}
	}
	return objects, nil
}

func isSecret(found *unstructured.Unstructured) bool {
	return found.GetAPIVersion() == "v1" && found.GetKind() == "Secret"
}

// foldStringData lets server-side apply see which keys are the addon's, so that it can drop them later.
func foldStringData(secret *unstructured.Unstructured) {
	values, _, err := unstructured.NestedStringMap(secret.Object, "stringData")
	if err != nil {
		return // The cluster will say what is wrong with it.
	}
	if secret.Object["data"] == nil {
		delete(secret.Object, "data")
	}
	for key, value := range values {
		if unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key) != nil {
			return
		}
	}
	delete(secret.Object, "stringData")
}
