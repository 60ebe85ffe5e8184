package manifest

import (
	"bytes"

	"sigs.k8s.io/yaml"
)

// Encode writes objects as YAML documents.
func Encode(objects []Object) ([]byte, error) {
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		document, err := yaml.Marshal(object.Object)
		if err != nil {
			return nil, err
		}
		documents[i] = document
	}
	return bytes.Join(documents, []byte("---\n")), nil
}
