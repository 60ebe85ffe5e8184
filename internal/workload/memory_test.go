package workload

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"nestling.example/nestling/tenant"
)

func TestEachContainerGetsAMemoryLimitUnlessItsOwnerOrTheHostGivesOne(t *testing.T) {
	for _, c := range []struct {
		asked, host   string
		data, ceiling int64
		want          string
	}{
		{"", "", DefaultDataSize, 0, "3584Mi 0 3382286742"},
		{"", "", 1 << 30, 0, "12800Mi 0 12079595520"},
		{"requests: {memory: 4Gi}", "", DefaultDataSize, 0, "8Gi 0 7730941131"},
		{"limits: {cpu: 2}", "max: {cpu: 4}", DefaultDataSize, 0, "3584Mi 2 3382286742"},
		{"limits: {memory: 1G}", "", DefaultDataSize, 0, "1G 0 900000000"},
		{"", "default: {memory: 1Gi}", DefaultDataSize, 0, "0 0 "},
		{"", "max: {memory: 1Gi}", DefaultDataSize, 0, "0 0 "},
		{"", "", DefaultDataSize, 1 << 30, "1Gi 0 966367638"},
		{"", "", DefaultDataSize, 4 << 30, "3584Mi 0 3382286742"},
		{"", "", 8 << 30, 4 << 30, "4Gi 0 3865470561"},
		{"requests: {memory: 4Gi}", "", DefaultDataSize, 4 << 30, "4Gi 0 3865470561"},
		{"requests: {memory: 4Gi}", "", DefaultDataSize, 1 << 30, "4Gi 0 3865470561"},
		{"", "default: {memory: 1Gi}", DefaultDataSize, 1 << 30, "0 0 "},
		{"", "default: {memory: 64Gi}", DefaultDataSize, 1 << 30, "1Gi 0 966367638"},
		{"", "type: Pod, max: {memory: 64Gi}", DefaultDataSize, 1 << 30, "1Gi 0 966367638"},
	} {
		var (
			asked corev1.ResourceRequirements
			host  corev1.LimitRange
		)
		for text, into := range map[string]any{"{" + c.asked + "}": &asked, "{spec: {limits: [{" + c.host + "}]}}": &host} {
			if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
				t.Fatal(err)
			}
		}
		pod, before := corev1.PodSpec{Containers: []corev1.Container{{Resources: asked}}}, len(asked.Limits)
		limitMemory(tenant.APIServer, &pod, c.data, c.ceiling, []corev1.LimitRange{host})
		container := pod.Containers[0]
		got := fmt.Sprintf("%s %s ", container.Resources.Limits.Memory(), container.Resources.Limits.Cpu())
		for _, variable := range container.Env {
			got += variable.Value
		}
		if got != c.want || len(asked.Limits) != before {
			t.Errorf("%+v: got %q, and the spec has %v", c, got, asked.Limits)
		}
	}
}
