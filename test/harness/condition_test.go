package harness

import "testing"

func TestAStatusAndAReasonMustBeExact(t *testing.T) {
	const printed = "False/LostKeys/the Secret a/b is True/False"
	for want, matches := range map[string]bool{
		"False/":                    true,
		"False/LostKeys":            true,
		"False/LostKeys/the Secret": true,
		"LostKeys":                  true,
		"LostKeys/the Secret a/b":   true,
		"Secret a/b":                true,
		"True/":                     false,
		"False/Lost":                false,
		"False/LostKeys/a/b":        false,
		"Lost":                      false,
		"Keys/the Secret":           false,
	} {
		if got := conditionMatches(printed, want); got != matches {
			t.Errorf("%q: got %t, want %t", want, got, matches)
		}
		if conditionMatches("", want) {
			t.Errorf("%q matches a missing condition", want)
		}
	}
}
