package endpoints

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// marks tells the manager which pods and ports are a Service's hand-made endpoints, so that it can open
// them if the Service is exposed.
type marks struct {
	shared   *kinds.Shared
	pods     *kinds.Kind[*corev1.Pod]
	services *kinds.Kind[*corev1.Service]
	slices   objects.View[endpointSlice]
}

func startMarks(shared *kinds.Shared, core kinds.Core, sources objects.View[endpointSlice]) {
	m := marks{shared, core.Pods, core.Services, sources}
	pods, services := shared.Queues.New("endpoint-pods", 1, m.labelPod), shared.Queues.New("endpoint-services", 1, m.annotateService)
	reviewSlice := func(source endpointSlice) {
		if isHandMade(source) {
			services.Add(serviceOf(source))
			queue.AddAll(pods, m.podsOf(source))
		}
	}
	sources.OnChange(reviewSlice)
	sources.OnUpdate(func(before, _ endpointSlice) { reviewSlice(before) })
	reviewPod := func(name queue.Key, pod *corev1.Pod) {
		listing := m.slicesOf(pod)
		for _, source := range listing {
			services.Add(serviceOf(source))
		}
		if len(listing) > 0 || slices.ContainsFunc(slices.Collect(maps.Keys(pod.Labels)), tenant.IsEndpointLabel) {
			pods.Add(name)
		}
	}
	m.pods.InTenant.OnChange(func(pod *corev1.Pod) { reviewPod(queue.Key{Namespace: pod.Namespace, Name: pod.Name}, pod) })
	m.pods.OnHost.OnChange(func(hostNS *hostcache.Namespace, host *corev1.Pod) { reviewPod(hostNS.Key(host.Name), host) })
	m.services.InTenant.OnChange(func(source *corev1.Service) { services.AddObject(source) })
	m.services.OnHost.OnChange(func(hostNS *hostcache.Namespace, host *corev1.Service) { services.Add(hostNS.Key(host.Name)) })
}

func (m marks) podsOf(source endpointSlice) (pods []*corev1.Pod) {
	for _, address := range handMadeAddresses(source) {
		pods = append(pods, m.pods.InTenant.By(addressIndex, address)...)
	}
	return pods
}

func (m marks) slicesOf(pod *corev1.Pod) (sources []endpointSlice) {
	for _, address := range podAddresses(pod) {
		sources = append(sources, m.slices.By(addressIndex, address)...)
	}
	return sources
}

func (m marks) labelPod(ctx context.Context, name queue.Key) error {
	hostNS := m.shared.HostNamespaces.Get(name.Namespace)
	if hostNS == nil {
		return nil
	}
	host := m.pods.OnHost.Get(hostNS, name.Name)
	if host == nil || !m.shared.ID.Owns(host) || translate.Ended(host) {
		return nil
	}
	changed := host.DeepCopy()
	maps.DeleteFunc(changed.Labels, func(key, _ string) bool { return tenant.IsEndpointLabel(key) })
	for _, source := range m.slicesOf(host) {
		changed.Labels[tenant.EndpointLabel(m.shared.ID.HostNamespace(source.Namespace), serviceOf(source).Name)] = "true"
	}
	if maps.Equal(changed.Labels, host.Labels) {
		return nil
	}
	return objects.Patch(ctx, m.pods.HostAPI(hostNS), host, changed)
}

func (m marks) annotateService(ctx context.Context, name queue.Key) error {
	source, hostNS := m.services.InTenant.Get(name.Namespace, name.Name), m.shared.HostNamespaces.Get(name.Namespace)
	if source == nil || hostNS == nil {
		return nil
	}
	host := m.services.CopyOf(source)
	if host == nil {
		return nil
	}
	changed := host.DeepCopy()
	delete(changed.Annotations, tenant.EndpointsAnnotation)
	if endpoints := m.endpointsOf(source); len(endpoints.Namespaces) > 0 {
		encoded, err := json.Marshal(endpoints)
		if err != nil {
			return err
		}
		metav1.SetMetaDataAnnotation(&changed.ObjectMeta, tenant.EndpointsAnnotation, string(encoded))
	}
	if maps.Equal(changed.Annotations, host.Annotations) {
		return nil
	}
	return objects.Patch(ctx, m.services.HostAPI(hostNS), host, changed)
}

func (m marks) endpointsOf(service *corev1.Service) tenant.Endpoints {
	endpoints := tenant.Endpoints{Ports: map[string][]int32{}}
	if len(service.Spec.Selector) > 0 {
		return endpoints
	}
	for _, source := range m.slices.In(service.Namespace) {
		if source.Labels[discoveryv1.LabelServiceName] != service.Name {
			continue
		}
		for _, pod := range m.podsOf(source) {
			endpoints.Namespaces = with(endpoints.Namespaces, m.shared.ID.HostNamespace(pod.Namespace))
			for _, port := range source.Ports {
				if port.Port != nil {
					endpoints.Ports[*port.Name] = with(endpoints.Ports[*port.Name], *port.Port)
				}
			}
		}
	}
	return endpoints
}

// with adds to a sorted set.
func with[T string | int32](set []T, item T) []T {
	if index, found := slices.BinarySearch(set, item); !found {
		return slices.Insert(set, index, item)
	}
	return set
}
