package tenant

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"
)

func TestTheAgentAndTheAdmissionPolicyAllowTheSameNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		allowed := Allowed(rapid.SliceOfN(rapid.StringMatching(`\*|\*?[ab./]{1,3}|[ab./]{1,3}\*`), 0, 3).Draw(t, "allowed"))
		name := rapid.StringMatching(`[ab./]{0,4}`).Draw(t, "name")
		if matched := regexp.MustCompile(allowed.Regexp()).MatchString(name); matched != allowed.Has(name) {
			t.Errorf("%s matches: %t, but Has says otherwise", allowed.Regexp(), matched)
		}
	})
}
