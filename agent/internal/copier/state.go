package copier

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

// The agent keeps these on the source of an operator's copy.
const (
	// copiedAnnotation has the UIDs of the source and of its copy. The first makes it void on an object that is made from this one's YAML.
	copiedAnnotation = tenant.Domain + "/copied"
	// PropagationAnnotation has the policy of the source's deletion. Its finalizers show that only until the garbage collector has acted.
	PropagationAnnotation = tenant.Domain + "/propagation"
)

// class sorts kinds by what their copies hold.
type class int

const (
	disposable class = iota
	withData
	withOperator
)

// owner says whose the host's object of a name is.
type owner int

const (
	nobody owner = iota
	stranger
	earlierSource
	thisSource
)

// state is what is known of one name.
type state struct {
	class class

	// isHeld is set if a finalizer of someone else's keeps the source, and so its data.
	hasSource, isDeleted, hasFinalizer, isHeld bool
	propagation, recordedPropagation           metav1.DeletionPropagation

	// isOperators is set if an operator has made the host's object. It may have passed on the tenant's mark.
	owner                      owner
	isOperators, isHostDeleted bool
	isRecorded, isLost         bool

	// The kind's rules give these.
	isWanted, isCurrent, isRefused, isWithdrawn, mustKeep bool
}

// observe reads a source and the host's object of its name, either of which may be nil.
func observe[T objects.Object](id tenant.ID, class class, source, host T, wasCopied bool) state {
	var none T
	s := state{class: class, hasSource: source != none}
	switch {
	case host == none:
	case !id.Owns(host):
		s.owner = stranger
	case source != none && tenant.SourceUID(host) == source.GetUID():
		s.owner, s.isRecorded = thisSource, source.GetAnnotations()[copiedAnnotation] == recordOf(source, host)
	default:
		s.owner = earlierSource
	}
	if host != none {
		s.isOperators, s.isHostDeleted = tenant.IsOperators(host), host.GetDeletionTimestamp() != nil
	}
	if source == none {
		return s
	}
	s.isDeleted, s.hasFinalizer = source.GetDeletionTimestamp() != nil, slices.Contains(source.GetFinalizers(), objects.HostFinalizer)
	s.isHeld = slices.ContainsFunc(source.GetFinalizers(), func(name string) bool {
		isPassedOn := class == withOperator && (name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents)
		return name != objects.HostFinalizer && !isPassedOn
	})
	s.propagation, s.recordedPropagation = propagationOf(source), recordedPropagation(source)
	s.isLost = host == none && wasCopied
	if copyUID, hasRecord := strings.CutPrefix(source.GetAnnotations()[copiedAnnotation], string(source.GetUID())+"/"); hasRecord {
		s.isLost = host == none || string(host.GetUID()) != copyUID
	}
	return s
}

func recordOf(source, host metav1.Object) string {
	return string(source.GetUID() + "/" + host.GetUID())
}

func recordedPropagation(source metav1.Object) metav1.DeletionPropagation {
	switch recorded := metav1.DeletionPropagation(source.GetAnnotations()[PropagationAnnotation]); recorded {
	case metav1.DeletePropagationOrphan, metav1.DeletePropagationForeground:
		return recorded
	}
	return metav1.DeletePropagationBackground
}

// propagationOf lets no later deletion undo one that has orphaned the dependents.
func propagationOf(source metav1.Object) metav1.DeletionPropagation {
	recorded := recordedPropagation(source)
	switch {
	case recorded == metav1.DeletePropagationOrphan || slices.Contains(source.GetFinalizers(), metav1.FinalizerOrphanDependents):
		return metav1.DeletePropagationOrphan
	case slices.Contains(source.GetFinalizers(), metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	}
	return recorded
}
