package plan

import (
	"fmt"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/report"
)

// Changes returns an Event for each difference between two states that matters to an admin.
func Changes(before, after State) (changes []report.Event) {
	add := func(happened bool, reason, format string, args ...any) {
		if happened {
			changes = append(changes, report.Event{Reason: reason, Message: fmt.Sprintf(format, args...)})
		}
	}
	why := "spec.replicas is 0"
	if !after.Idle.SleptAt.IsZero() {
		why = "it is idle; its last use was " + after.Idle.LastUse.Cause
	}
	add(!before.Asleep && after.Asleep, "Sleeping", "Stopping the cluster, because %s", why)
	add(before.Asleep && !after.Asleep, "Waking", "Waking the cluster")

	was, is := before.Restore, after.Restore
	if is != nil {
		isNew := was == nil || was.ID != is.ID || was.Backup != is.Backup
		add(isNew, "RestoreStarted", "Verifying the backup %s", is.Backup)
		justVerified := !is.IsUnverified() && (isNew || was.IsUnverified())
		add(justVerified, "BackupVerified", "Stopping the cluster to restore the backup %s", is.Backup)
	} else if was != nil {
		add(was.Committed, "Restored", "Replaced the cluster's data with the backup %s", was.Backup)
	}

	add(before.Move == nil && after.Move != nil, "MoveStarted", "Stopping the cluster to back it up for clusterctl move")
	add(before.Move != nil && after.Move == nil && is == nil, "MoveCancelled", "Starting the cluster again on this host")
	if len(after.Backups) > 0 {
		add(after.BackedUpAt.After(before.BackedUpAt.Time), "BackedUp", "Saved the backup %s", after.Backups[0])
	}

	from, to := before.Versions.Complete, after.Versions.Complete
	add(was == nil && from != "" && from != to, "Upgraded", "Upgraded Kubernetes from %s to %s", from, to)
	from, to = before.Etcd.Version, after.Etcd.Version
	add(after.Etcd.Upgrading && from != to, "UpgradingEtcd", "Upgrading etcd from %s to %s", from, to)

	for _, request := range []struct{ annotation, reason string }{
		{controlplanev1.BackupAnnotation, "BackupFailed"}, {controlplanev1.RestoreAnnotation, "RestoreRefused"},
	} {
		if given := after.answerTo(request.annotation); given.FailureMessage != "" && given != before.answerTo(request.annotation) {
			changes = append(changes, report.Event{Reason: request.reason, Message: given.FailureMessage, IsWarning: true})
		}
	}
	return changes
}
