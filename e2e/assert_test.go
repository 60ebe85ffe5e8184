package e2e

import (
	"strings"
	"testing"

	"nestling.example/nestling/test/harness"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is used as must(f())(t), since Go cannot pass t beside the two results of f.
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t testing.TB, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func lacks(t testing.TB, text string, unwanted string) {
	t.Helper()
	if strings.Contains(text, unwanted) {
		t.Errorf("%q must not be in:\n%s", unwanted, text)
	}
}

// refused checks that a command failed, and that it said each of wants.
func refused(_ string, err error) func(t testing.TB, wants ...string) {
	return func(t testing.TB, wants ...string) {
		t.Helper()
		if err == nil {
			t.Errorf("it was accepted; want a refusal with %q", wants)
			return
		}
		_, printed, _ := strings.Cut(err.Error(), "exit status")
		contains(t, printed, wants...)
	}
}

func eventually(t testing.TB, condition func() error) {
	t.Helper()
	harness.Within(t, patience, condition)
}
