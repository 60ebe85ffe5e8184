// Package manifest reads Kubernetes objects from the files that people write, with the libraries that kubectl uses.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// The limits of one file.
const (
	MaxBytes = 16 << 20
	MaxDepth = 100
)

// Object is an object with the place where it was written.
type Object struct {
	*unstructured.Unstructured
	Position Position
}

// Position is a place in a source. Documents count from 1, without the empty ones.
type Position struct {
	Source   string
	Document int
}

func (p Position) String() string {
	if p.Document == 0 {
		return p.Source
	}
	return fmt.Sprintf("%s, document %d", p.Source, p.Document)
}

// The parser quotes values in some complaints, and a value may be a secret.
var quotedValue = regexp.MustCompile("(?s)`.*`|'[^']{2,}'|(key|value|separator): .*")

// Decode reads YAML or JSON, in UTF-8 or with a byte order mark. It skips empty documents and opens Lists.
func Decode(source string, data []byte) (objects []Object, err error) {
	err = eachDocument(source, data, func(value any, position Position) (err error) {
		objects, err = collect(objects, value, position)
		return err
	})
	return objects, err
}

// DecodeValues reads a file of maps, such as Helm values, in the same way, and returns each of its documents as JSON.
func DecodeValues(source string, data []byte) (documents []json.RawMessage, err error) {
	err = eachDocument(source, data, func(value any, _ Position) error {
		if _, isMap := value.(map[string]any); !isMap && value != nil {
			return errors.New("not a map of keys and values")
		}
		encoded, err := json.Marshal(value)
		documents = append(documents, encoded)
		return err
	})
	return documents, err
}

func eachDocument(source string, data []byte, visit func(any, Position) error) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("%s is larger than %d MiB; split it", source, MaxBytes>>20)
	}
	text := transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	decoder := yaml.NewYAMLOrJSONDecoder(text, 4096)
	for position := (Position{source, 1}); ; {
		var document runtime.RawExtension
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("%s: not valid YAML: %s", position, quotedValue.ReplaceAllString(err.Error(), "…"))
		case len(document.Raw) == 0:
			continue
		}
		var value any
		if utiljson.Unmarshal(document.Raw, &value) != nil || tooDeep(value, MaxDepth) {
			return fmt.Errorf("%s: nested deeper than %d levels, or holds a number out of range", position, MaxDepth)
		}
		if err := visit(value, position); err != nil {
			return fmt.Errorf("%s: %w", position, err)
		}
		position.Document++
	}
}

// Unstructured drops the objects' positions.
func Unstructured(objects []Object) []*unstructured.Unstructured {
	bare := make([]*unstructured.Unstructured, len(objects))
	for i, object := range objects {
		bare[i] = object.Unstructured
	}
	return bare
}

func tooDeep(value any, levels int) bool {
	var children []any
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			children = append(children, child)
		}
	case []any:
		children = value
	default:
		return false
	}
	for _, child := range children {
		if levels == 0 || tooDeep(child, levels-1) {
			return true
		}
	}
	return false
}

func collect(objects []Object, value any, position Position) (_ []Object, err error) {
	switch value := value.(type) {
	case nil:
		return objects, nil
	case []any:
		for _, item := range value {
			objects, err = collect(objects, item, position)
			if err != nil {
				return nil, err
			}
		}
		return objects, nil
	case map[string]any:
		object := &unstructured.Unstructured{Object: value}
		// A custom kind may end in List too, and then has a name.
		isBare := object.GetName() == "" || object.GetAPIVersion() == "v1"
		if items, isList := value["items"]; isList && strings.HasSuffix(object.GetKind(), "List") && isBare {
			return collect(objects, withKindOf(object, items), position)
		}
		return append(objects, Object{object, position}), validate(object)
	}
	return nil, errors.New("not a Kubernetes object; it needs apiVersion, kind and metadata.name")
}

// withKindOf names the kind of a typed list's items, which the API server leaves out.
func withKindOf(list *unstructured.Unstructured, items any) any {
	all, _ := items.([]any)
	for _, item := range all {
		if fields, isMap := item.(map[string]any); isMap && fields["kind"] == nil && fields["apiVersion"] == nil {
			fields["apiVersion"], fields["kind"] = list.GetAPIVersion(), strings.TrimSuffix(list.GetKind(), "List")
		}
	}
	return items
}

func validate(object *unstructured.Unstructured) error {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if text, _, _ := unstructured.NestedString(object.Object, path...); text == "" {
			return fmt.Errorf("%s is missing or is not a string; set it, in quotes if it looks like a number", strings.Join(path, "."))
		}
	}
	// Unstructured would silently read each of these as empty.
	_, _, err := unstructured.NestedString(object.Object, "metadata", "namespace")
	if err != nil && object.Object["metadata"].(map[string]any)["namespace"] != nil {
		return errors.New("metadata.namespace is not a string; put it in quotes")
	}
	for _, field := range []string{"labels", "annotations"} {
		if _, _, err := unstructured.NestedNullCoercingStringMap(object.Object, "metadata", field); err != nil {
			return fmt.Errorf("metadata.%s must map strings to strings; put numbers, true and false in quotes", field)
		}
	}
	return nil
}
