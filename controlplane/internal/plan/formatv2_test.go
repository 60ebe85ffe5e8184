package plan

import (
	"testing"

	"nestling.example/nestling/internal/version"
)

func TestAStateThatNamesNoEtcdOrBumpGetsThoseOfFormatV1(t *testing.T) {
	type filled struct {
		etcd, restoredEtcd string
		bump               int64
	}
	const oldest = version.OldestEtcd
	for content, want := range map[string]filled{
		`{"format": 1, "restore": {"version": "v1.34.3"}}`: {oldest, oldest, revisionGap},
		`{"format": 3, "restore": {"version": "v1.34.3"}}`: {oldest, oldest, revisionGap},
		`{"format": 1, "restore": {}}`:                     {oldest, "", 0},

		`{"format": 2, "etcd": {"version": "a"}, "restore": {"version": "v1.34.3", "etcd": "b", "bump": 2000000000}}`: {"a", "b", 2e9},
	} {
		state, err := ParseState("state", []byte(content))
		if err != nil {
			t.Fatal(err)
		}
		if got := (filled{state.Etcd.Version, state.Restore.Etcd, state.Restore.Bump}); got != want {
			t.Errorf("%s: got %+v, want %+v", content, got, want)
		}
	}
}
