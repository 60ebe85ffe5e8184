package inventory

import (
	"slices"
	"testing"
)

func TestAClaimTakesAllOfItsObjectsOrNone(t *testing.T) {
	a, b, c := Ref{Kind: "Secret", Name: "a"}, Ref{Kind: "Secret", Name: "b"}, Ref{Kind: "Secret", Name: "c"}
	for name, test := range map[string]struct {
		other               Record
		holds, denied       []Ref
		conflict, contested bool
	}{
		"nobody else wants them":  {holds: []Ref{a, b, c}},
		"another holds one":       {other: Record{Objects: []Ref{b}}, holds: []Ref{c}, denied: []Ref{b}, conflict: true},
		"another was denied one":  {other: Record{Denied: []Ref{a}}, holds: []Ref{a, b, c}, contested: true},
		"another has a namesake":  {other: Record{Objects: []Ref{{Kind: "ConfigMap", Name: "a"}}}, holds: []Ref{a, b, c}},
		"another wants a dropped": {other: Record{Denied: []Ref{c}}, holds: []Ref{a, b, c}},
	} {
		own := Record{Objects: []Ref{c}}
		conflict, contested := own.Claim([]Ref{b, a}, map[string]Record{"other": test.other})
		if !slices.Equal(own.Objects, test.holds) || !slices.Equal(own.Denied, test.denied) {
			t.Errorf("%s: it holds %v, and is denied %v", name, own.Objects, own.Denied)
		}
		if (conflict != nil) != test.conflict || (contested != nil) != test.contested {
			t.Errorf("%s: the conflict is %v, and contested is %v", name, conflict, contested)
		}
	}
}
