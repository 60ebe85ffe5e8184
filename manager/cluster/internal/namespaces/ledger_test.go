package namespaces

import (
	"errors"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

func TestTheAgentIsToldOnlyWhatIsCertainOfANamespace(t *testing.T) {
	const (
		granted, refused, absent = tenant.Granted, tenant.Refused, tenant.Absent
		byHost                   = "the host refuses to set up the namespace: no"
	)
	refusal, wait, outage := apierrors.NewBadRequest("no"), report.Waiting("Wait", "too many"), errors.New("timeout")
	for name, c := range map[string]struct {
		grantedTo string
		mayExist  bool
		err       error
		want      lines
	}{
		"set up":                      {"", true, nil, lines{granted: "uid", refused: "", absent: ""}},
		"not counted yet":             {"", true, errUncounted, lines{absent: ""}},
		"past the limit":              {"", false, wait, lines{granted: "", refused: "too many", absent: "uid"}},
		"terminating":                 {"uid", true, wait, lines{granted: "", refused: "too many", absent: ""}},
		"refused outright":            {"uid", false, refusal, lines{granted: "", refused: byHost, absent: "uid"}},
		"its setup is refused":        {"", true, refusal, lines{granted: "", refused: byHost, absent: ""}},
		"granted to an earlier one":   {"old", true, refusal, lines{granted: "", refused: byHost, absent: ""}},
		"a later change is refused":   {"uid", true, refusal, lines{absent: ""}},
		"the host is away":            {"uid", true, outage, lines{absent: ""}},
		"its creation gets no answer": {"", false, outage, lines{}},
	} {
		ledger := tenant.Ledger{granted.Key("web"): c.grantedTo}
		if got := grantLines(ledger, request{"web", "uid"}, c.mayExist, c.err); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestLinesAboutNamespacesThatHaveGoneAreDropped(t *testing.T) {
	ledger := tenant.Ledger{
		"wanted.asked": "uid", "refused.asked": "why", "absent.asked": "uid", "refused.gone": "why", "absent.gone": "uid",
		"missing.kept": "uid", "missing.gone": "uid",
	}
	var patch tenant.LedgerPatch
	forgetStale(&patch, "dev", ledger, map[string]*corev1.Namespace{"dev--kept": {}})
	if got := slices.Sorted(maps.Keys(patch.Data)); !slices.Equal(got, []string{"absent.gone", "missing.gone", "refused.gone"}) {
		t.Errorf("got %v", got)
	}
}

func TestANamespaceIsLeftOverUnlessItsOwnSourceIsWantedOrReleased(t *testing.T) {
	namespace := &corev1.Namespace{}
	tenant.ID("dev").Mark(&namespace.ObjectMeta, "web", "uid")
	for name, c := range map[string]struct {
		ledger              tenant.Ledger
		leftOver, unwatched bool
	}{
		"wanted":             {tenant.Ledger{"wanted.web": "uid"}, false, false},
		"released":           {tenant.Ledger{"released.web": "uid"}, false, false},
		"kept for its data":  {tenant.Ledger{"released.web": "uid", "kept.web": "uid"}, false, true},
		"another is wanted":  {tenant.Ledger{"wanted.web": "new"}, true, true},
		"the ledger is lost": {nil, true, false},
	} {
		leftOver, unwatched := isLeftOver(namespace, c.ledger), isUnwatched(namespace, c.ledger)
		if leftOver != c.leftOver || unwatched != c.unwatched {
			t.Errorf("%s: left over: %t, unwatched: %t", name, leftOver, unwatched)
		}
	}
}
