package activator

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/activation"
)

func TestThePodsGracePeriodOutlastsADrain(t *testing.T) {
	objects, err := config.Components(config.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var seconds int64
	for _, object := range objects {
		if object.GetKind() == "Deployment" && object.GetName() == activation.Name {
			seconds, _, _ = unstructured.NestedInt64(object.Object, "spec", "template", "spec", "terminationGracePeriodSeconds")
		}
	}
	if grace := time.Duration(seconds) * time.Second; grace <= longestDrain {
		t.Errorf("the grace period is %v", grace)
	}
}
