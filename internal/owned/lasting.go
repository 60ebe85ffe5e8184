package owned

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

const (
	// RetainedAnnotation is on what a deleted cluster has left by its deletionPolicy. Nothing removes such an object.
	RetainedAnnotation = tenant.Domain + "/retained"
	// ElsewhereLabel is on a tenant's Secret or ConfigMap in a namespace that is neither its Cluster's nor one of its own.
	ElsewhereLabel = tenant.Domain + "/elsewhere"
	// LastingLabel has clusterctl move carry a Secret that has no owner.
	LastingLabel = "clusterctl.cluster.x-k8s.io/move"
)

// IsRetained reports whether an object has outlasted its cluster on purpose.
func IsRetained(object metav1.Object) bool { return object.GetAnnotations()[RetainedAnnotation] != "" }

// Lasting returns the set for data and keys. They get no owner reference, because a deletion in the
// foreground takes an owner's dependents before any finalizer can spare them.
func (s Set) Lasting() Set {
	s.lasting = true
	return s
}

// HeldBy returns the set for objects that outlast its owner, and go with their Cluster.
func (s Set) HeldBy(cluster *clusterv1.Cluster) Set {
	s.holder = cluster
	return s
}

func makeLasting(object client.Object) {
	object.SetOwnerReferences(nil)
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{LastingLabel: ""}))
}

// Keep is an edit that makes an object lasting, unless it is retained.
func Keep(object client.Object) {
	if !IsRetained(object) {
		makeLasting(object)
	}
}

// SetOwner returns an edit that has the garbage collector remove a lasting object with a Secret, until it is kept again.
func SetOwner(owner *corev1.Secret) func(client.Object) {
	return func(object client.Object) {
		others := slices.DeleteFunc(object.GetOwnerReferences(), func(other metav1.OwnerReference) bool {
			return other.Kind == "Secret" && other.Name == owner.Name
		})
		object.SetOwnerReferences(append(others, metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: owner.Name, UID: owner.UID}))
	}
}

// Retain is an edit that lets an object outlast its cluster, on this host.
func Retain(object client.Object) {
	object.SetOwnerReferences(nil)
	delete(object.GetLabels(), LastingLabel)
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{RetainedAnnotation: "true"}))
}

// Adopt is an edit that hands to a cluster what an earlier one of its name has retained.
func Adopt(object client.Object) { delete(object.GetAnnotations(), RetainedAnnotation) }

// AdoptLasting is Adopt for data and keys.
func AdoptLasting(object client.Object) {
	if IsRetained(object) {
		makeLasting(object)
	}
	Adopt(object)
}
