package access

import (
	"testing"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

func TestNoClusterIsGlobalInArgoCD(t *testing.T) {
	for settings, want := range map[*infrav1.ArgoCD]string{
		nil:                                     "team-a",
		{Namespace: "argocd"}:                   "team-a",
		{Namespace: "argocd", Project: "fleet"}: "fleet",
		{Namespace: "argocd", Project: "of-{namespace}"}: "of-team-a",
	} {
		if got := argoProject(settings, "team-a"); got != want {
			t.Errorf("%+v: the project is %q, want %q", settings, got, want)
		}
	}
}
