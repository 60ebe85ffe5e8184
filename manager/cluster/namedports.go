package cluster

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"nestling.example/nestling/internal/platform"
)

// keepPorts is how long the named ports of a host's Service are taken for the same.
const keepPorts = 10 * time.Second

// hostPorts finds the numbers of the named target ports of the host's own Services, whose pods are in no cache.
type hostPorts struct {
	host client.Reader
	// seen has a seenPods for each namespace and selector.
	seen *lru.Cache
}

type seenPods struct {
	pods []corev1.Pod
	when time.Time
}

// numbered returns the Services with only numbers for target ports.
func (h hostPorts) numbered(ctx context.Context, services []platform.Balancer) (numbered []platform.Balancer, _ error) {
	for _, service := range services {
		if service.NamesPorts() {
			pods, err := h.podsOf(ctx, service)
			if err != nil {
				return nil, fmt.Errorf("find the ports of the pods in %s: %w", service.Namespace, err)
			}
			service = service.Numbered(pods)
		}
		numbered = append(numbered, service)
	}
	return numbered, nil
}

// podsOf returns the last pods while there are none, so that their successors are open at once.
func (h hostPorts) podsOf(ctx context.Context, service platform.Balancer) ([]corev1.Pod, error) {
	key := service.Namespace + "/" + labels.FormatLabels(service.Selector)
	entry, _ := h.seen.Get(key)
	last, _ := entry.(seenPods)
	if time.Since(last.when) < keepPorts {
		return last.pods, nil
	}
	var found corev1.PodList
	if err := h.host.List(ctx, &found, client.InNamespace(service.Namespace), client.MatchingLabels(service.Selector)); err != nil {
		return nil, err
	}
	for i := range found.Items {
		onlyNamedPorts(&found.Items[i])
	}
	if len(found.Items) > 0 {
		last.pods = found.Items
	}
	h.seen.Add(key, seenPods{last.pods, time.Now()})
	return last.pods, nil
}

// onlyNamedPorts cuts a pod down to what tells a named port's number.
func onlyNamedPorts(object client.Object) {
	pod := object.(*corev1.Pod)
	*pod = corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion, Labels: pod.Labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Ports: platform.NamedPorts(pod)}}},
	}
}

// ifPortsAreNamed drops the events of all other pods.
func ifPortsAreNamed(next handler.EventHandler) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	return handler.Funcs{GenericFunc: func(ctx context.Context, change event.GenericEvent, requests queue) {
		if len(platform.NamedPorts(change.Object.(*corev1.Pod))) > 0 {
			next.Generic(ctx, change, requests)
		}
	}}
}
