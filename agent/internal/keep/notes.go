// Package keep notes on the host which snapshots and published objects the tenant has asked to keep. The manager reads the notes when it
// deletes a Cluster's namespaces. By then the tenant's API is gone, and the manager may not read published objects.
package keep

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/tenant"
)

const namePrefix = "nestling.keep."

// Notes are empty ConfigMaps. Each is owned by the host object that it is about, and so goes with it.
type Notes struct {
	ID     tenant.ID
	Cached *hostcache.Cache[*corev1.ConfigMap]
	// Host is not metered, because a full quota must not cost data.
	Host corev1client.ConfigMapsGetter
}

// OnChange calls back with the key of an object of this kind whose note has come or gone.
func (n Notes) OnChange(kind schema.GroupKind, changed func(queue.Key)) (remove func()) {
	return n.Cached.OnChange(func(hostNS *hostcache.Namespace, note *corev1.ConfigMap) {
		owner := metav1.GetControllerOfNoCopy(note)
		if owner != nil && note.Name == noteName(owner) && schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == kind {
			changed(hostNS.Key(owner.Name))
		}
	})
}

// Set gives a host object a note if its data is to be kept, and otherwise removes the note.
func (n Notes) Set(ctx context.Context, hostNS *hostcache.Namespace, kind schema.GroupVersionKind, host metav1.Object, keeps bool) error {
	owner := metav1.NewControllerRef(host, kind)
	owner.BlockOwnerDeletion = nil
	// The note of an object that is going is left to the garbage collector.
	isGoing := host.GetDeletionTimestamp() != nil
	switch current, api := n.Cached.Get(hostNS, noteName(owner)), n.Host.ConfigMaps(hostNS.HostName); {
	case current != nil && !keeps && n.ID.Owns(current):
		return objects.Remove(ctx, api, current, nil)
	case current == nil && keeps && !isGoing:
		if err := n.Cached.Watch(ctx, hostNS); err != nil {
			return err
		}
		_, err := api.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
			Name: noteName(owner), OwnerReferences: []metav1.OwnerReference{*owner},
			Labels: map[string]string{tenant.Label: string(n.ID), tenant.ReclaimAnnotation: string(corev1.PersistentVolumeReclaimRetain)},
		}}, metav1.CreateOptions{})
		return client.IgnoreAlreadyExists(err)
	}
	return nil
}

func noteName(owner *metav1.OwnerReference) string {
	return namePrefix + tenant.Hash(string(owner.UID))
}
