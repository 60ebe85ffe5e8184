package tenant

import (
	"encoding/json"
	"maps"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	_ "nestling.example/nestling/test/seeded"
)

func TestLedgerIgnoresKeysThatNameNoNamespace(t *testing.T) {
	ledger := Ledger{"wanted.web": "1", "wanted.": "2", "wanted.a.b": "3", "wanted.UP": "4", "granted.db": "5"}
	if got, want := ledger.All(Wanted), map[string]string{"web": "1"}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLedgerPatchHoldsOnlyChanges(t *testing.T) {
	current := Ledger{"wanted.same": "1", "wanted.old": "2"}
	var patch LedgerPatch
	patch.Set(current, Wanted, "same", "")
	patch.Set(current, Wanted, "same", "1")
	patch.Set(current, Wanted, "old", "")
	patch.Set(current, Wanted, "absent", "")
	patch.Set(current, Granted, "new", "3")
	got, err := json.Marshal(patch)
	if want := `{"data":{"granted.new":"3","wanted.old":null}}`; err != nil || string(got) != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestAnAnswerHoldsOnlyForTheNamespaceWithThatUID(t *testing.T) {
	ledger := Ledger{"granted.shop": "now", "absent.bank": "now"}
	if !ledger.Has(Granted, "shop", "now") {
		t.Error("the grant does not hold")
	}
	if ledger.Has(Granted, "shop", "later") || ledger.Has(Granted, "bank", "now") || ledger.Has(Granted, "other", "") {
		t.Error("the grant holds for another namespace")
	}
}

func TestAPatchLeadsToTheLastValuesThatWereSet(t *testing.T) {
	entries, names, values := []Entry{Wanted, Released, Granted}, []string{"a", "b"}, []string{"", "1", "2"}
	rapid.Check(t, func(t *rapid.T) {
		current := Ledger{"wanted.a": "1", "granted.a": "1", "released.b": "2"}
		want, got := maps.Clone(current), maps.Clone(current)
		var patch LedgerPatch
		for range rapid.IntRange(0, 8).Draw(t, "changes") {
			entry, name := rapid.SampledFrom(entries).Draw(t, "entry"), rapid.SampledFrom(names).Draw(t, "name")
			want[entry.Key(name)] = rapid.SampledFrom(values).Draw(t, "value")
			patch.Set(current, entry, name, want[entry.Key(name)])
		}
		maps.DeleteFunc(want, func(_, value string) bool { return value == "" })
		for key, value := range patch.Data {
			delete(got, key)
			if value != nil {
				got[key] = *value
			}
			if got[key] == current[key] {
				t.Errorf("the patch has %s, which does not change", key)
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestARebindingIsReadAsItWasWrittenOrNotAtAll(t *testing.T) {
	const value = "disk shop data uid-1"
	if got, err := ParseRebinding(value); err != nil || got != (Rebinding{"disk", "shop", "data", "uid-1"}) || got.String() != value {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, short := range []string{"", "disk", "disk shop data"} {
		if _, err := ParseRebinding(short); err == nil {
			t.Errorf("%q was accepted", short)
		}
	}
	if got, want := Renaming("disk", "shop").String(), "disk shop nestling.retained."+Hash("disk")+" none"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAReleaseBeforeTheLastRestoreDoesNotCount(t *testing.T) {
	var claim metav1.ObjectMeta
	if IsReleasedSince(&claim, time.Time{}) {
		t.Error("a claim without the mark is released")
	}
	MarkReleased(&claim, time.Unix(1000, 0))
	for restored, want := range map[int64]bool{999: true, 1000: true, 1001: false} {
		if IsReleasedSince(&claim, time.Unix(restored, 0)) != want {
			t.Errorf("restored at %d: got %t", restored, !want)
		}
	}
}
