package visitors

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"nestling.example/nestling/agent/internal/fixture"
	"nestling.example/nestling/tenant"
)

const id tenant.ID = "dev-aaaaaaaaaaaa"

func marked(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: id.HostNamespace(namespace), Name: name, UID: types.UID(namespace + "/" + name),
		Labels: map[string]string{tenant.Label: string(id), "app": name},
	}
}

// readyPod has been ready since the start.
func readyPod(namespace, name string) hostPod {
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(start)}
	pod := &corev1.Pod{ObjectMeta: marked(namespace, name), Status: corev1.PodStatus{Conditions: []corev1.PodCondition{ready}}}
	return hostPod{pod, types.NamespacedName{Namespace: namespace, Name: name}}
}

func TestOnlyPodsThatServeTheOutsideAreWatched(t *testing.T) {
	const inside, nodePort = "{selector: {app: web}}", "{type: NodePort, selector: {app: web}}"
	ingressIn := func(namespace string) func(*onHost) {
		spec := fixture.Parse[networkingv1.IngressSpec](t, "rules: [{http: {paths: [{backend: {service: {name: front}}}]}}]")
		return func(host *onHost) {
			host.ingresses = []*networkingv1.Ingress{{ObjectMeta: marked(namespace, "in"), Spec: *spec}}
		}
	}
	routeIn := func(namespace, backend string) func(*onHost) {
		spec := fixture.Parse[gatewayv1.HTTPRouteSpec](t, "rules: [{backendRefs: [{"+backend+"}]}]")
		return func(host *onHost) {
			host.routes = []tenant.Route{tenant.RouteOf(&gatewayv1.HTTPRoute{ObjectMeta: marked(namespace, "in"), Spec: *spec})}
		}
	}
	handMade := func(host *onHost) {
		host.services[0].Annotations = map[string]string{tenant.EndpointsAnnotation: `{"namespaces": ["` + id.HostNamespace("blog") + `"]}`}
		host.pods[2].Labels[tenant.EndpointLabel(id.HostNamespace("shop"), "front")] = "true"
	}
	for name, c := range map[string]struct {
		service    string
		change     func(*onHost)
		exportedIn string
		want       string
	}{
		"a ClusterIP":             {service: inside},
		"a NodePort":              {service: nodePort, want: "shop/web"},
		"a LoadBalancer":          {service: "{type: LoadBalancer, selector: {app: web}}", want: "shop/web"},
		"an Ingress":              {service: inside, change: ingressIn("shop"), want: "shop/web"},
		"an Ingress elsewhere":    {service: inside, change: ingressIn("blog")},
		"a route":                 {service: inside, change: routeIn("shop", "name: front"), want: "shop/web"},
		"a route to another":      {service: inside, change: routeIn("shop", "name: back")},
		"a route elsewhere":       {service: inside, change: routeIn("blog", "name: front")},
		"a route from elsewhere":  {inside, routeIn("blog", "name: front, namespace: "+id.HostNamespace("shop")), "", "shop/web"},
		"an export":               {service: inside, exportedIn: "shop", want: "shop/web"},
		"an export elsewhere":     {service: inside, exportedIn: "blog"},
		"no selector":             {service: "{type: NodePort}"},
		"hand-made endpoints":     {service: "{type: NodePort}", change: handMade, want: "blog/web"},
		"a foreign Service":       {service: nodePort, change: func(host *onHost) { host.services[0].Labels = nil }},
		"a foreign pod":           {service: nodePort, change: func(host *onHost) { delete(host.pods[0].Labels, tenant.Label) }},
		"a pod without a status":  {service: nodePort, change: func(host *onHost) { host.pods[0].Status.Conditions = nil }},
		"a pod that is not ready": {service: nodePort, change: func(host *onHost) { host.pods[0].Status.Conditions[0].Status = "False" }},
		"a terminating pod":       {service: nodePort, change: func(host *onHost) { host.pods[0].DeletionTimestamp = &metav1.Time{} }},
	} {
		host := onHost{
			pods:     []hostPod{readyPod("shop", "web"), readyPod("shop", "db"), readyPod("blog", "web")},
			services: []*corev1.Service{{ObjectMeta: marked("shop", "front"), Spec: *fixture.Parse[corev1.ServiceSpec](t, c.service)}},
		}
		if c.change != nil {
			c.change(&host)
		}
		var exports []types.NamespacedName
		if c.exportedIn != "" {
			exports = append(exports, types.NamespacedName{Namespace: c.exportedIn, Name: "front"})
		}
		var got string
		for _, pod := range exposedPods(id, host, exports) {
			got += pod.source.String()
		}
		fixture.Same(t, name, got, c.want)
	}
}
