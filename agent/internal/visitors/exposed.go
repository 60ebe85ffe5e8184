package visitors

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/tenant/backends"
)

// onHost is what a tenant has on the host. The copies show what is really served, and on which node a pod really runs.
type onHost struct {
	pods      []hostPod
	services  []*corev1.Service
	ingresses []*networkingv1.Ingress
	routes    []tenant.Route
}

// hostPod is a host pod, and the name of its source.
type hostPod struct {
	*corev1.Pod
	source types.NamespacedName
}

// exposedPods returns the pods that serve visitors. The exports have the tenant's names.
func exposedPods(id tenant.ID, host onHost, exports []types.NamespacedName) (exposed []hostPod) {
	named := namedServices(id, host, exports)
	selectors := map[string][]labels.Selector{}
	for _, service := range host.services {
		isNamed := named.Has(types.NamespacedName{Namespace: service.Namespace, Name: service.Name})
		if !id.Owns(service) || !isNamed && !translate.HasNodePorts(service.Spec) {
			continue
		}
		selecting, elsewhere := tenant.SelectingEndpoints(*service)
		if len(selecting.Spec.Selector) == 0 {
			continue
		}
		for _, namespace := range append(elsewhere, service.Namespace) {
			selectors[namespace] = append(selectors[namespace], labels.SelectorFromValidatedSet(selecting.Spec.Selector))
		}
	}
	for _, pod := range host.pods {
		selects := func(selector labels.Selector) bool { return selector.Matches(labels.Set(pod.Labels)) }
		_, isServing := servingSince(pod.Pod)
		if id.Owns(pod) && isServing && slices.ContainsFunc(selectors[pod.Namespace], selects) {
			exposed = append(exposed, pod)
		}
	}
	return exposed
}

// namedServices returns the host Services to which an Ingress, a route or an export leads.
func namedServices(id tenant.ID, host onHost, exports []types.NamespacedName) sets.Set[types.NamespacedName] {
	named := sets.New[types.NamespacedName]()
	for _, ingress := range host.ingresses {
		for _, backend := range backends.OfIngress(ingress) {
			named.Insert(types.NamespacedName{Namespace: ingress.Namespace, Name: backend.Name})
		}
	}
	for _, route := range host.routes {
		for _, backend := range route.Backends {
			namespace := route.Namespace
			if other := ptr.Deref(backend.Namespace, ""); other != "" {
				namespace = string(other)
			}
			named.Insert(types.NamespacedName{Namespace: namespace, Name: string(backend.Name)})
		}
	}
	for _, export := range exports {
		named.Insert(types.NamespacedName{Namespace: id.HostNamespace(export.Namespace), Name: export.Name})
	}
	return named
}

// servingSince returns when a pod became ready. The traffic of one that is starting or stopping is its own.
func servingSince(pod *corev1.Pod) (_ time.Time, isServing bool) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.LastTransitionTime.Time, condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
		}
	}
	return time.Time{}, false
}
