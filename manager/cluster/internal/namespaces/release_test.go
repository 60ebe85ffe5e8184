package namespaces

import "testing"

func TestAHostNamespaceGoesOnlyWhenItIsReleasedAndHoldsNoData(t *testing.T) {
	for name, c := range map[string]struct {
		released releasedNamespace
		want     releaseStep
	}{
		"empty":                      {releasedNamespace{}, deleteNamespace},
		"empty, and wanted again":    {releasedNamespace{wantedAgain: true}, deleteNamespace},
		"about to get a volume":      {releasedNamespace{awaitsVolume: true}, leaveNamespace},
		"with data":                  {releasedNamespace{holdsData: true}, keepForData},
		"with data, and being moved": {releasedNamespace{holdsData: true, awaitsVolume: true}, keepForData},
		"with data, wanted again":    {releasedNamespace{holdsData: true, wantedAgain: true}, leaveNamespace},
	} {
		if got := c.released.next(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
