package sleep

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"nestling.example/nestling/internal/activation"
)

func activator(name string, readyAt int64) corev1.Pod {
	return corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: corev1.PodStatus{
		PodIPs:     []corev1.PodIP{{IP: "10.0.0.1"}, {IP: "fd00::1"}},
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, LastTransitionTime: metav1.NewTime(at(readyAt))}},
	}}
}

func TestASlicesNameBeginsWithItsServicesAsIngressNginxNeeds(t *testing.T) {
	for _, name := range []string{"web", strings.Repeat("w", validation.DNS1035LabelMaxLength)} {
		slice := sliceFor(corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "uid"}}, "dev", firstPort, nil, time.Time{})
		if !strings.HasPrefix(slice.Name, name) || len(validation.IsDNS1123Subdomain(slice.Name)) > 0 {
			t.Errorf("%s has the slice %s", name, slice.Name)
		}
	}
}

func TestVisitorsReachTheSecondPortOverTCPAndInTheirFamily(t *testing.T) {
	api := corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Protocol: corev1.ProtocolTCP}}}}
	shop := corev1.Service{Spec: corev1.ServiceSpec{
		IPFamilies: []corev1.IPFamily{corev1.IPv6Protocol, corev1.IPv4Protocol},
		Ports:      []corev1.ServicePort{{Protocol: corev1.ProtocolUDP}, {Protocol: corev1.ProtocolTCP}},
	}}
	route := activation.Route{Cluster: dev, Port: firstPort}
	wanted := slicesFor(route, []corev1.Service{api}, []corev1.Service{shop}, []corev1.Pod{activator("a", 0)}, at(0))
	for i, address := range []string{"10.0.0.1", "fd00::1"} {
		ports, endpoints := wanted[i].Ports, wanted[i].Endpoints
		if len(ports) != 1 || int(*ports[0].Port) != firstPort+i || len(endpoints) != 1 || endpoints[0].Addresses[0] != address {
			t.Errorf("got %v", &wanted[i])
		}
	}
}

func TestListeningCountsFromTheLastBreak(t *testing.T) {
	a, b := activator("a", 10), activator("b", 50)
	slice := func(written int64, pods ...corev1.Pod) discoveryv1.EndpointSlice {
		return sliceFor(corev1.Service{}, "dev", firstPort, pods, at(written))
	}
	after := func(next discoveryv1.EndpointSlice) discoveryv1.EndpointSlice {
		next, _ = updated(slice(20, a), next)
		return next
	}
	for name, test := range map[string]struct {
		slice      discoveryv1.EndpointSlice
		activators []corev1.Pod
		service    string
		// since is 0 if it is not listening.
		since int64
	}{
		"unchanged":                {after(slice(60, a)), []corev1.Pod{a}, "", 20},
		"a second activator":       {after(slice(60, a, b)), []corev1.Pod{a, b}, "", 20},
		"a replaced activator":     {after(slice(60, b)), []corev1.Pod{b}, "", 60},
		"one that was unready":     {slice(20, b), []corev1.Pod{b}, "", 50},
		"one that has gone":        {slice(20, a), []corev1.Pod{b}, "", 0},
		"a Service without slices": {slice(20, a), []corev1.Pod{a}, "other", 0},
	} {
		since, err := listeningSince([]discoveryv1.EndpointSlice{test.slice}, test.activators, []types.NamespacedName{{Name: test.service}})
		if (reasonOf(err) == "NoActivator") != (test.since == 0) || err == nil && !since.Equal(at(test.since)) {
			t.Errorf("%s: got %v, %v", name, since.Sub(at(0)), err)
		}
	}
	if _, isChanged := updated(slice(20, a), slice(60, a)); isChanged {
		t.Error("a later pass writes the same slice again")
	}
}
