package plan

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestAStateOfALaterFormatIsRefused(t *testing.T) {
	for content, opens := range map[string]bool{
		``: true, `{"line": "a"}`: true, `{"format": 1}`: true, `{"format": 2}`: true, `{"format": 3}`: true,
		`{"format": 4}`: false, `{`: false,
	} {
		parsed, err := ParseState("state", []byte(content))
		if (err == nil) != opens || opens && parsed.Format != stateFormat {
			t.Errorf("%s: got format %d, %v", content, parsed.Format, err)
		}
	}
}

func TestEachRestoreBeginsAboveEveryEarlierRevision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	now, backups := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), []int64{100}
	var last, highest int64
	for range 1000 {
		// The clock may be set back, and any backup may be chosen.
		now = now.Add(time.Duration(random.IntN(7200)-3000) * time.Second)
		backup := backups[random.IntN(len(backups))]
		last = nextRevision(now, last, backup)
		if last <= highest || last <= backup {
			t.Fatalf("a restore of %d begins at %d, after clients have seen %d", backup, last, highest)
		}
		highest = last + random.Int64N(revisionGap)
		backups = append(backups, highest)
	}
}
