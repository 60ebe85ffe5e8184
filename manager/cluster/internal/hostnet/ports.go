package hostnet

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/platform"
)

const (
	// keepPorts is how long the named ports of a host's Service are cached.
	keepPorts        = 10 * time.Second
	maxNamedServices = 1024
)

type seenPods struct {
	pods []corev1.Pod
	when time.Time
}

// Numbered returns some of the host's Services with only numbers for target ports.
func (w *Watcher) Numbered(ctx context.Context, services []platform.Balancer) (numbered []platform.Balancer, _ error) {
	for _, service := range services {
		if service.NamesPorts() {
			pods, err := w.podsOf(ctx, service)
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
func (w *Watcher) podsOf(ctx context.Context, service platform.Balancer) ([]corev1.Pod, error) {
	key := service.Namespace + "/" + labels.FormatLabels(service.Selector)
	entry, _ := w.backends.Get(key)
	last, _ := entry.(seenPods)
	if w.host.Clock.Since(last.when) < keepPorts {
		return last.pods, nil
	}
	var found corev1.PodList
	if err := w.host.Live.List(ctx, &found, client.InNamespace(service.Namespace), client.MatchingLabels(service.Selector)); err != nil {
		return nil, err
	}
	for i := range found.Items {
		OnlyNamedPorts(&found.Items[i])
	}
	if len(found.Items) > 0 {
		last.pods = found.Items
	}
	w.backends.Add(key, seenPods{last.pods, w.host.Clock.Now()})
	return last.pods, nil
}

// OnlyNamedPorts cuts a pod down to its labels and its named ports.
func OnlyNamedPorts(object client.Object) {
	pod := object.(*corev1.Pod)
	*pod = corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, ResourceVersion: pod.ResourceVersion, Labels: pod.Labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Ports: platform.NamedPorts(pod)}}},
	}
}
