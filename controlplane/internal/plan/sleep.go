package plan

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/offhours"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const (
	defaultOffHoursIdleSeconds = 300
	recheckActivity            = time.Minute
	recheckUnknownActivity     = 3 * time.Second
	// An agent that begins to watch this soon after a wake has missed nothing but the start.
	usualWake = 2 * time.Minute
)

// IdleState is what is remembered of a tenant whose idleness matters.
type IdleState struct {
	LastUse controlplanev1.Activity `json:"lastUse,omitzero"`
	// SleptAt is set while it sleeps for idleness.
	SleptAt metav1.Time `json:"sleptAt,omitzero"`
	// WakeRequest is the last value of the annotation that has been counted.
	WakeRequest string `json:"wakeRequest,omitempty"`
}

// Activity is what the agents said when they were last asked.
type Activity struct {
	tenant.Activity
	AskedAt time.Time
	Unknown error
}

// IdlePlan is what the conditions say of idleness, and when to decide again.
type IdlePlan struct {
	Unknown, NoSleep error
	RecheckAt        time.Time
}

// NeedsActivity reports whether the agents must be asked again before the next decision.
func NeedsActivity(state State, seen Observed) bool {
	d := newDecision(state, seen)
	isDue := seen.Lifecycle.DependsOnActivity() && !d.Asleep && !seen.Now.Before(d.activityDue())
	return (isDue || d.Stop.IsUnderWay()) && !d.isStoppedForWork()
}

// LastUse returns the saved one, or a later one that the agents tell of. A time in which they did not watch counts as use.
func (s State) LastUse(told tenant.Activity) controlplanev1.Activity {
	last := later(s.Idle.LastUse, told.UsedAt, told.Cause)
	if told.WatchedSince.After(s.WokeAt.Add(usualWake)) {
		last = later(last, told.WatchedSince, "a time in which no agent saw its requests")
	}
	return last
}

func later(known controlplanev1.Activity, when time.Time, cause string) controlplanev1.Activity {
	if when := metav1.NewTime(when).Rfc3339Copy(); when.After(known.Time.Time) {
		return controlplanev1.Activity{Time: when, Cause: cause}
	}
	return known
}

// sleep decides whether the tenant sleeps. It records when it wakes, so that its agent knows which pods to start again.
func (d *decision) sleep() (next IdlePlan) {
	if d.seen.Lifecycle.DependsOnActivity() {
		next = d.followIdleness()
	} else {
		d.Idle = IdleState{}
	}
	asleep := *d.spec.Replicas == 0 || !d.Idle.SleptAt.IsZero()
	switch {
	case asleep && d.Asleep:
		d.continueStop()
	case asleep:
		d.beginStop()
	case d.Asleep:
		d.WokeAt, d.Stop.Stage = d.seen.now(), ""
	}
	d.Asleep = asleep
	if d.Stop.IsUnderWay() {
		next.RecheckAt = d.seen.Now.Add(recheckStopping)
	}
	return next
}

func (d *decision) followIdleness() (next IdlePlan) {
	wasScaledDown, isScaledDown := d.Asleep && d.Idle.SleptAt.IsZero(), *d.spec.Replicas == 0
	switch request := d.seen.Plane.Annotations[controlplanev1.WakeAnnotation]; {
	case request != "" && request != d.Idle.WakeRequest:
		d.Idle.WakeRequest = request
		d.noteUse("a request to wake it")
	case d.Idle.LastUse.Time.IsZero():
		d.noteUse("the start of the count")
	case wasScaledDown != isScaledDown:
		d.noteUse("a change of spec.replicas")
	}
	lastUse := d.LastUse(d.seen.Activity.Activity)
	if d.Stop.IsUnderWay() && lastUse.Time.After(d.Idle.LastUse.Time.Time) {
		d.Idle.SleptAt = metav1.Time{}
	}
	d.Idle.LastUse = later(lastUse, d.RestoredAt.Time, "a restore")
	// A state that has come back from a backup of the host says nothing of the time since.
	d.Idle.LastUse = later(d.Idle.LastUse, d.seen.Plane.CreationTimestamp.Time, "its creation")
	switch {
	case d.isStoppedForWork():
		next.Unknown = report.Stalled("Stopped", "it is being restored or moved")
		d.Idle.SleptAt = metav1.Time{}
	case !d.Idle.SleptAt.IsZero():
		next.RecheckAt = d.wakeOnSchedule()
	case !d.Asleep && !isScaledDown:
		next.Unknown, next.RecheckAt = d.seen.Activity.Unknown, d.activityDue()
		next.NoSleep = d.whyAwake()
		if err := d.backUpBeforeSleep().Problem; err != nil {
			next.NoSleep = err
		}
		// Only an answer from this pass shows that nobody has used the tenant since.
		isFresh := d.seen.Activity.AskedAt.Equal(d.seen.Now)
		if next.NoSleep == nil && isFresh && d.isDueToSleep() {
			d.Idle.SleptAt = d.seen.now()
		}
	}
	return next
}

func (d *decision) noteUse(cause string) {
	d.Idle.LastUse, d.Idle.SleptAt = controlplanev1.Activity{Time: d.seen.now(), Cause: cause}, metav1.Time{}
}

// wakeOnSchedule returns when to look again. Such a wake is no use of the tenant.
func (d *decision) wakeOnSchedule() time.Time {
	var due time.Time
	if schedule, found := scheduleOf(d.seen.Lifecycle); found {
		due = schedule.NextWake(d.Idle.SleptAt.Time)
	}
	if !d.seen.Lifecycle.Sleeps() || !due.IsZero() && !due.After(d.seen.Now) {
		d.Idle.SleptAt = metav1.Time{}
		return time.Time{}
	}
	return due
}

func scheduleOf(lifecycle infrav1.Lifecycle) (_ offhours.Schedule, found bool) {
	if lifecycle.SleepSchedule == nil {
		return offhours.Schedule{}, false
	}
	schedule, problems := offhours.Parse(*lifecycle.SleepSchedule)
	return schedule, len(problems) == 0
}

// sleepTime returns when the tenant will have been idle for long enough, or zero if it is not to sleep at this hour.
func (d *decision) sleepTime() time.Time {
	seconds := d.seen.Lifecycle.SleepAfterIdleSeconds
	if schedule, found := scheduleOf(d.seen.Lifecycle); found && schedule.Covers(d.seen.Now) {
		offHours := cmp.Or(d.seen.Lifecycle.SleepSchedule.IdleSeconds, defaultOffHoursIdleSeconds)
		seconds = min(cmp.Or(seconds, offHours), offHours)
	}
	if seconds == 0 {
		return time.Time{}
	}
	since := slices.MaxFunc([]time.Time{d.Idle.LastUse.Time.Time, d.seen.Activity.WatchedSince, d.WokeAt.Time}, time.Time.Compare)
	return since.Add(time.Duration(seconds) * time.Second)
}

// activityDue returns when the agents must be asked again.
func (d *decision) activityDue() time.Time {
	last, interval := d.seen.Activity, recheckActivity
	if seconds := d.seen.Lifecycle.DeleteAfterIdleSeconds; seconds > 0 {
		interval = min(interval, time.Duration(seconds)*time.Second/8) // A warning of expiry needs a recent answer.
	}
	if last.Unknown != nil {
		interval = min(interval, recheckUnknownActivity)
	}
	next := last.AskedAt.Add(interval)
	if due := d.sleepTime(); due.After(last.AskedAt) && due.Before(next) {
		return due
	}
	return next
}

func (d *decision) isStoppedForWork() bool { return d.Move != nil || d.Restore != nil }

func (d *decision) whyAwake() error {
	isAtWork := func(job Job) bool { return job.Ended.IsZero() }
	switch {
	case d.seen.isEphemeral():
		return report.Stalled("Ephemeral", "with ephemeral storage it would lose its data")
	case d.seen.NoWaking != nil:
		return d.seen.NoWaking
	case d.Versions.Complete != d.spec.Version || d.Etcd.Upgrading || slices.ContainsFunc(d.seen.Jobs, isAtWork):
		return report.Stalled("Busy", "it is starting, being upgraded or being backed up")
	case d.seen.Activity.AtStake != "":
		return report.Stalled("InUse", "a sleep would end %s", d.seen.Activity.AtStake)
	}
	return d.seen.Activity.Unknown
}

func (d *decision) whyAsleep() error {
	if *d.spec.Replicas == 0 {
		return report.Stalled(controlplanev1.AsleepReason, "spec.replicas is 0; raise it to wake the cluster")
	}
	return report.Stalled(controlplanev1.AsleepReason, "it is idle; a request or `nestling wake` wakes it")
}

// CountsIdleTime reports whether idleness matters for a cluster whose lifecycle depends on it. One that waits in a pool stays
// awake, unless the policy demands sleep: the pool's owner can use it like any other. Once the count has begun, nothing ends it.
func (s State) CountsIdleTime(waitsInPool, sleepIsDemanded bool) bool {
	return !waitsInPool || sleepIsDemanded || !s.Idle.LastUse.Time.IsZero()
}
