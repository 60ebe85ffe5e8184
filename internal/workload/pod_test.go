package workload

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
)

func TestExtraArgsReplaceDefaultsAndStayText(t *testing.T) {
	got := Args(map[string]string{"b": "default", "a": "$(POD_IP)"}, []controlplanev1.Arg{
		{Name: "b", Value: "$(POD_IP) --x"}, {Name: "b", Value: ""},
	})
	if want := []string{"--a=$(POD_IP)", "--b=$$(POD_IP) --x", "--b="}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDefaultRequestsFillGapsAndRespectLimits(t *testing.T) {
	got := Resources(corev1.ResourceRequirements{Limits: corev1.ResourceList{"memory": resource.MustParse("32Mi")}}, "20m", "48Mi").Requests
	if got.Cpu().String() != "20m" || got.Memory().String() != "32Mi" {
		t.Errorf("got %v, want 20m and 32Mi", got)
	}
}
