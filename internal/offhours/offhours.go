// Package offhours reads a cluster's sleep schedule. It is pure.
package offhours

import (
	"strings"
	"time"
	_ "time/tzdata" // The image has no time zones.

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
)

// The cron library looks no further ahead than this.
const horizon = 5 * 365 * 24 * time.Hour

// Schedule is a SleepSchedule that has been read.
type Schedule struct{ sleep, wake cron.Schedule }

// Parse returns a schedule that may be used if there are no problems.
func Parse(spec infrav1.SleepSchedule) (schedule Schedule, problems field.ErrorList) {
	path := field.NewPath("spec", "lifecycle", "sleepSchedule")
	zone, err := time.LoadLocation(spec.TimeZone)
	if err != nil || zone == time.Local {
		return Schedule{}, field.ErrorList{field.Invalid(path.Child("timeZone"), spec.TimeZone, "must be a name such as Europe/Berlin")}
	}
	parse := func(name, expression string) cron.Schedule {
		// The library would read a time zone of its own, and panics at a bad one.
		parsed, _ := cron.ParseStandard(strings.ReplaceAll(expression, "TZ", "?"))
		times, isCalendar := parsed.(*cron.SpecSchedule)
		if !isCalendar || times.Next(time.Unix(0, 0)).IsZero() {
			problems = append(problems, field.Invalid(path.Child(name), expression,
				`must be a cron expression of five fields that names a real day, such as "0 19 * * 1-5"`))
			return nil
		}
		times.Location = zone
		return times
	}
	schedule = Schedule{parse("sleepAt", spec.SleepAt), parse("wakeAt", spec.WakeAt)}
	return schedule, problems
}

// Covers reports whether a time is in the off hours.
func (s Schedule) Covers(when time.Time) bool { return last(s.sleep, when).After(last(s.wake, when)) }

// NextWake returns when they next end.
func (s Schedule) NextWake(after time.Time) time.Time { return s.wake.Next(after) }

// last looks further and further back, since the library only looks ahead.
func last(schedule cron.Schedule, until time.Time) (found time.Time) {
	for back := time.Minute; found.IsZero() && back < 2*horizon; back *= 2 {
		for next := schedule.Next(until.Add(-back)); !next.IsZero() && !next.After(until); next = schedule.Next(next) {
			found = next
		}
	}
	return found
}
