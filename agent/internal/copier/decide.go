package copier

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// action is the next step for a name. The event of each write brings the next sync.
type action string

const (
	doNothing action = "do nothing"

	// After each of these, the source's status is passed up.
	create          action = "create the copy"
	update          action = "update the copy"
	leave           action = "leave the host as it is"
	refuse          action = "report the refusal"
	remove          action = "remove the copy"
	removeOrphan    action = "remove the copy, if the tenant's API has no source for it"
	reportNameTaken action = "report that the name is taken"
	reportLost      action = "report that the copy is lost"
	awaitEarlier    action = "wait for an earlier source's copy to go"

	// These are only for copies that hold data.
	reportLeftOver    action = "report that the copy has no source"
	addFinalizer      action = "add the finalizer"
	recordCopy        action = "record the copy"
	recordPropagation action = "record the propagation policy"
	refuseDeletion    action = "refuse to delete the copy"
	deleteCopy        action = "delete the copy"
	awaitOperator     action = "wait for the operator to let the copy go"
	release           action = "remove the finalizer"
	deleteAndRelease  action = "delete the copy and remove the finalizer"
	cleanUpAndRelease action = "clean up after the copy and remove the finalizer"
)

func decide(s state) action {
	switch {
	case !s.hasSource:
		return decideWithoutSource(s)
	case s.class == disposable:
		return decideDisposable(s)
	case s.isDeleted && !s.hasFinalizer:
		return doNothing
	case s.class == withOperator && !s.hasFinalizer:
		return addFinalizer
	case s.class == withOperator && s.isDeleted && s.propagation != s.recordedPropagation:
		return recordPropagation
	case s.isDeleted && !s.isHeld:
		return decideDeletion(s)
	case s.owner == stranger, s.class == withData && s.owner == earlierSource, s.class == withOperator && s.isOperators:
		return reportNameTaken
	case s.owner == thisSource && s.class == withOperator && !s.isRecorded:
		return recordCopy
	case s.owner == thisSource:
		return decideWrite(s)
	case s.isLost:
		return reportLost
	case s.isDeleted:
		return doNothing
	case s.isHostDeleted:
		return awaitEarlier
	case s.isWanted && !s.hasFinalizer:
		return addFinalizer
	}
	return decideWrite(s)
}

func decideWithoutSource(s state) action {
	switch {
	case s.owner != earlierSource || s.isOperators:
		return doNothing
	case s.class == disposable:
		return removeOrphan
	}
	return reportLeftOver
}

func decideDisposable(s state) action {
	switch {
	case s.owner == earlierSource:
		return removeOrphan
	case s.owner == stranger && s.isWanted:
		return reportNameTaken
	case s.owner == thisSource && !s.isWanted && (!s.isRefused || s.isWithdrawn):
		return remove
	}
	return decideWrite(s)
}

// decideWrite never deletes. An update of an earlier source's copy takes that over.
func decideWrite(s state) action {
	switch {
	case s.isRefused:
		return refuse
	case !s.isWanted || s.isCurrent:
		return leave
	case s.owner == nobody:
		return create
	}
	return update
}

// decideDeletion is for a deleted source that only the agent holds. It is the only way to the deletion of a copy with data.
func decideDeletion(s state) action {
	switch {
	case s.class == withData && s.owner == thisSource && !s.mustKeep:
		return deleteAndRelease
	case s.class == withData:
		return release
	case s.owner == nobody && s.propagation != metav1.DeletePropagationOrphan:
		return cleanUpAndRelease
	case s.owner != thisSource: // What has been orphaned still needs what was made for it, and so does another source's copy.
		return release
	case s.isHostDeleted:
		return awaitOperator
	case s.mustKeep:
		return refuseDeletion
	}
	return deleteCopy
}
