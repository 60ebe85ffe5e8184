package templates

import (
	"strings"
	"testing"
)

func TestNamesThatLookLikeOtherYAMLStayText(t *testing.T) {
	for _, name := range []string{"dev", "123", "1.5", "true", "null", "1e3"} {
		objects, err := Cluster{Namespace: "no", Name: name, KubernetesVersion: "1.34.3"}.Render()
		if err != nil || len(objects) != 3 {
			t.Fatalf("%s: got %d objects, %v", name, len(objects), err)
		}
		for _, object := range objects {
			if object.GetName() != name || object.GetNamespace() != "no" {
				t.Errorf("got %s/%s, want no/%s", object.GetNamespace(), object.GetName(), name)
			}
		}
	}
}

func TestBadVariablesAreRefused(t *testing.T) {
	for _, c := range []struct {
		cluster Cluster
		want    string
	}{
		{Cluster{Namespace: "a", Name: "x\"\n  labels: {}", KubernetesVersion: "v1.34.3"}, "cannot name a cluster"},
		{Cluster{Namespace: "a", Name: strings.Repeat("x", 64), KubernetesVersion: "v1.34.3"}, "cannot name a cluster"},
		{Cluster{Namespace: "A", Name: "x", KubernetesVersion: "v1.34.3"}, "cannot name a namespace"},
		{Cluster{Namespace: "a", Name: "x", KubernetesVersion: "1.34"}, "not a Kubernetes version"},
	} {
		if _, err := c.cluster.Render(); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, want %q", c.cluster, err, c.want)
		}
	}
}
