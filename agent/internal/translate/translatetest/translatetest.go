// Package translatetest is for the tables that test how a kind is translated.
package translatetest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/yaml"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// Dev returns a tenant whose limits allow nothing.
func Dev() translate.Tenant {
	return translate.Tenant{ID: "dev-aaaaaaaaaaaa", Config: tenant.Config{Limits: tenant.Limits{Source: `NestedPolicy "strict"`}}}
}

// Parse reads YAML, in which it ignores tabs.
func Parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var parsed T
	if err := yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "\t", "")), &parsed); err != nil {
		t.Fatal(err)
	}
	return &parsed
}

// Same fails the test unless two values mean the same.
func Same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !equality.Semantic.DeepEqual(got, want) {
		gotText, _ := yaml.Marshal(got)
		wantText, _ := yaml.Marshal(want)
		t.Errorf("%s:\n%s\nwant:\n%s", what, gotText, wantText)
	}
}

// FieldAtFault returns the field that a refusal names, or the text of any other result.
func FieldAtFault(err error) string {
	if refusal, ok := errors.AsType[*translate.Refusal](err); ok {
		return refusal.Field
	}
	return fmt.Sprint(err)
}
