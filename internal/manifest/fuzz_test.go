package manifest

import (
	"strings"
	"testing"

	"nestling.example/nestling/test/seeded"
)

func FuzzDecode(f *testing.F) {
	seeded.Corpus(f,
		"\ufeffapiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a}\r\ndata: {k: &a v, l: *a}\r\n---\r\n",
		`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b"}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := Decode("addon.yaml", []byte(text))
		if err != nil {
			if !strings.Contains(err.Error(), "addon.yaml") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, object := range objects {
			if object.GetAPIVersion() == "" || object.GetKind() == "" || object.GetName() == "" {
				t.Errorf("%q gives an object that cannot be applied: %v", text, object.Object)
			}
		}
	})
}
