package manifest

import (
	"bytes"

	"sigs.k8s.io/yaml"
)

// Encode writes objects as YAML documents.
func Encode(objects []Object) ([]byte, error) {
	documents := make([][]byte, len(objects))
	for i, object := range objects {
		var err error
		if documents[i], err = yaml.Marshal(object.Object); err != nil {
			return nil, err
		}
	}
	return bytes.Join(documents, []byte("---\n")), nil
}
