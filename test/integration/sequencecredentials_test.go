package integration

import (
	"github.com/onsi/gomega"

	"nestling.example/nestling/internal/grant"
	"nestling.example/nestling/internal/kubeconfig"
)

// newCredentials revokes a credential that is in the backup, and uses its name again. Its first token never works after that,
// and another credential's always does.
func newCredentials(s *sequence) feature {
	const anna = "nestedcredential/anna"
	first, steady, isRevoked := s.grant("anna"), s.grant("steady"), false
	return feature{
		change: func() {
			s.oneOf(map[string]func(){
				"revoke a credential": func() { isRevoked = true; s.home.delete(anna) },
				"use its name again": func() {
					if !s.home.exists(anna) {
						s.home.apply("%s", credential("anna", "clusterRoleName: edit"))
					}
				},
			})
		},
		check: func() {
			s.Eventually(func() bool { return s.accepts(first) }).Should(gomega.Equal(!isRevoked), "the first token")
			s.Eventually(func() bool { return s.accepts(steady) }).Should(gomega.BeTrue(), "a token that nobody has revoked")
			if deleted, err := s.home.field(anna, "{.metadata.deletionTimestamp}"); err == nil && deleted == "" {
				s.Eventually(func() bool { return s.accepts(kubeconfig.Token([]byte(s.home.secret("anna", "value")))) }).
					Should(gomega.BeTrue(), "the token in the credential's Secret")
			}
			s.revoke("anna")
			s.revoke("steady")
			left := s.kubectl("get", "serviceaccounts,clusterrolebindings", "-A", "-l", grant.Label, "-o", "name")
			s.Expect(left).To(gomega.BeEmpty(), "what is left of the credentials")
		},
	}
}
