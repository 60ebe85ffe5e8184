package kinds

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/tenant"
)

// GoneSource returns what a host object tells of the source that it has outlasted.
func GoneSource(hostNS *hostcache.Namespace, host metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: hostNS.Name, Name: host.GetName(), UID: tenant.SourceUID(host)}
}

// LeftOver refers, for an Event, to the missing source of a copy that the host keeps. It returns nil if the host has no such
// copy of the tenant's, or is deleting it.
func (k *Kind[T]) LeftOver(
	ctx context.Context, hostNS *hostcache.Namespace, name string, kind schema.GroupVersionKind,
) (*corev1.ObjectReference, error) {
	var none T
	if host := k.OnHost.Get(hostNS, name); host == none || !k.shared.ID.Owns(host) {
		return nil, nil
	}
	host, err := k.HostAPI(hostNS).Get(ctx, name, metav1.GetOptions{})
	if err != nil || host.GetDeletionTimestamp() != nil {
		return nil, client.IgnoreNotFound(err)
	}
	source := GoneSource(hostNS, host)
	gone := &corev1.ObjectReference{Namespace: source.Namespace, Name: source.Name, UID: source.UID}
	gone.SetGroupVersionKind(kind)
	return gone, nil
}
