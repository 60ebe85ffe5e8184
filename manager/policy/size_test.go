package policy

import (
	"testing"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
)

func TestAClusterThatIsTooOldMayStepUpToAnAllowedVersion(t *testing.T) {
	limits := Of(new(named(t, "recent", "{limits: {kubernetesVersions: [v1.33.4, v1.35.*]}}")))
	at := func(version string) *controlplanev1.NestedControlPlane {
		return &controlplanev1.NestedControlPlane{Spec: controlplanev1.NestedControlPlaneSpec{Version: version}}
	}
	for _, c := range []struct {
		from, to string
		allowed  bool
	}{
		{"v1.33.1", "v1.34.3", true}, {"v1.34.3", "v1.35.2", true}, {"v1.36.0", "v1.36.0", true},
		{"v1.33.4", "v1.34.3", false}, {"v1.35.2", "v1.36.0", false}, {"v1.36.0", "v1.37.0", false},
	} {
		if problems := limits.AddedToControlPlane(at(c.to), at(c.from), ""); (len(problems) == 0) != c.allowed {
			t.Errorf("%s to %s: %v", c.from, c.to, problems)
		}
	}
}
