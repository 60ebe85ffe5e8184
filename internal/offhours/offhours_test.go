package offhours

import (
	"strings"
	"testing"
	"time"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

func TestOffHoursFollowTheTimeZone(t *testing.T) {
	schedule, problems := Parse(infrav1.SleepSchedule{SleepAt: "0 19 * * *", WakeAt: "0 7 * * 1-5", TimeZone: "Europe/Berlin"})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	for when, want := range map[string]bool{
		"2026-01-06T17:59:59Z": false,
		"2026-01-06T18:00:00Z": true,
		"2026-01-07T05:59:59Z": true,
		"2026-01-07T06:00:00Z": false,
		"2026-01-10T11:00:00Z": true, // A Saturday, on which nothing wakes it.
		"2026-07-07T17:00:00Z": true, // Summer time.
		"2026-07-08T05:00:00Z": false,
	} {
		if parsed, _ := time.Parse(time.RFC3339, when); schedule.Covers(parsed) != want {
			t.Errorf("at %s: got %v", when, !want)
		}
	}
}

func TestABadScheduleIsRefusedWithItsField(t *testing.T) {
	const good = "0 7 * * *"
	for spec, want := range map[infrav1.SleepSchedule]string{
		{SleepAt: "19:00", WakeAt: good}:                       "sleepAt",
		{SleepAt: "", WakeAt: good}:                            "sleepAt",
		{SleepAt: "TZ=UTC", WakeAt: good}:                      "sleepAt",
		{SleepAt: good, WakeAt: "@every 1h"}:                   "wakeAt",
		{SleepAt: good, WakeAt: "0 0 30 2 *"}:                  "wakeAt",
		{SleepAt: good, WakeAt: good, TimeZone: "Local"}:       "timeZone",
		{SleepAt: good, WakeAt: good, TimeZone: "Europe/Bern"}: "timeZone",
	} {
		if _, problems := Parse(spec); len(problems) != 1 || !strings.HasSuffix(problems[0].Field, want) {
			t.Errorf("%+v: got %v", spec, problems)
		}
	}
}
