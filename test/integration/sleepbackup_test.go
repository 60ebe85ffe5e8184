package integration

import (
	"testing"

	"github.com/onsi/gomega"
)

func TestAnIdleTenantIsBackedUpBeforeItSleeps(t *testing.T) {
	t.Parallel()
	home := newHome(t, "")
	dev := home.declare("lifecycle: {sleepAfterIdleSeconds: 3600}", "backup: {schedule: '0 3 29 2 *', "+home.backupStore()+"}").open()
	dev.write("work")
	home.patch(infra, "{spec: {lifecycle: {sleepAfterIdleSeconds: 10}}}")
	home.awaitCondition(controlPlane, "Running", "False/Asleep")
	home.Expect(home.get(controlPlane, "{.status.backups}")).NotTo(gomega.BeEmpty())
	home.Expect(home.timeIn(controlPlane, "{.status.backups[0].creationTime}")).
		To(gomega.BeTemporally(">", home.timeIn(controlPlane, "{.status.lastActivity.time}")))
}
