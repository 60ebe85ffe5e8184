package syncer

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAFeedTellsOfWhatChangedWhileItsWatchWasBroken(t *testing.T) {
	at := func(name, version string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version}}
	}
	describe := func(state *corev1.ConfigMap) string {
		if state == nil {
			return "none"
		}
		return state.Name + state.ResourceVersion
	}
	var heard []string
	f := &feed[*corev1.ConfigMap]{encoded: map[string][]byte{}, filled: func() { heard = append(heard, "filled") }}
	listen := func() error {
		f.handle(func(before, after *corev1.ConfigMap) {
			heard = append(heard, fmt.Sprint(describe(before), ">", describe(after)))
		})
		return nil
	}
	for _, step := range []struct {
		name string
		do   func() error
		want []string
	}{
		{"the first list", func() error { return f.Replace([]any{at("a", "1")}, "") }, []string{"filled"}},
		{"a late handler", listen, []string{"none>a1"}},
		{"a new object", func() error { return f.Add(at("b", "2")) }, []string{"none>b2"}},
		{"a later list", func() error { return f.Replace([]any{at("b", "3"), at("c", "4")}, "") }, []string{"a1>none", "b2>b3", "none>c4", "filled"}},
		{"a deletion, with the last state", func() error { return f.Delete(at("b", "5")) }, []string{"b5>none"}},
	} {
		heard = nil
		if err := step.do(); err != nil || !slices.Equal(heard, step.want) {
			t.Errorf("%s: heard %v and got %v, want %v", step.name, heard, err, step.want)
		}
	}
	if left := f.all(); len(left) != 1 || describe(f.get("c")) != "c4" || f.get("b") != nil {
		t.Errorf("it holds %v, want only c4", left)
	}
}
