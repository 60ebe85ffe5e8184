package integration

import (
	"testing"
	"time"

	"github.com/onsi/gomega"
)

// A test that steps to an expiry gives its object a lifetime of 600 seconds. The warning then comes this long before the end.
const notice = 150 * time.Second

// stepClock sets the manager's clock until the test ends. The manager's timers run in real time, so it also has the objects reconciled.
// All tests share that clock, so such a test must not be parallel. Agents and API servers keep the real time.
func (c cluster) stepClock(to time.Time, objects ...string) {
	c.t.Helper()
	c.t.Setenv("NESTLING_TEST_STEPS_CLOCK", "true") // It panics in a parallel test.
	c.t.Cleanup(func() { host.Clock.SetAhead(0) })
	host.Clock.SetAhead(time.Until(to))
	for _, object := range objects {
		c.patch(object, "{metadata: {annotations: {a.test/stepped: %s}}}", unique("step"))
	}
}

// stepToExpiry steps to a second before an object's warning, and then before its end.
// The controller's own timers must do the rest.
func (c cluster) stepToExpiry(object string) {
	c.t.Helper()
	c.stepClock(c.timeIn(object, "{.status.expirationTime}").Add(-notice-time.Second), object)
	c.awaitCondition(object, "Expiring", "True/")
	end := c.timeIn(object, "{.status.expirationTime}")
	c.stepClock(end.Add(-time.Second), object)
}

// timeIn waits for a field to have a time.
func (c cluster) timeIn(object, path string) (when time.Time) {
	c.t.Helper()
	c.Eventually(func() (err error) {
		when, err = time.Parse(time.RFC3339, c.get(object, path))
		return err
	}).Should(gomega.Succeed())
	return when
}

func TestACheckoutEndsWithItsLifetime(t *testing.T) {
	const build = "nestedcheckout/build"
	home := newHome(t, "")
	home.putPool("size: 0")
	home.apply("%s", checkout("build", "lifetimeSeconds: 600"))
	created := home.timeIn(build, "{.metadata.creationTimestamp}")
	home.stepClock(created.Add(time.Minute))
	home.Expect(home.try("patch", build, "--type=merge", "-p", `{"spec": {"lifetimeSeconds": 50}}`)).
		To(failWith("spec.lifetimeSeconds", "would be in the past"))
	home.stepToExpiry(build)
	home.awaitGone(build)
	home.Expect(host.Clock.Since(created)).To(gomega.BeNumerically(">=", 10*time.Minute))
}
