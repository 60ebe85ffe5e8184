package hostpod

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// Each container takes the variables that a kubelet would give it from one of these ConfigMaps. So it gets those of the
// moment at which it starts, and its own come first.
const (
	APIVariables     = translate.ReservedPrefix + "api-variables"
	ServiceVariables = translate.ReservedPrefix + "service-variables"
)

// VariablesOf names the ConfigMap that a tenant's pod needs.
func VariablesOf(source *corev1.Pod) string {
	if ptr.Deref(source.Spec.EnableServiceLinks, true) {
		return ServiceVariables
	}
	return APIVariables
}

func addVariables(spec *corev1.PodSpec, source *corev1.Pod) {
	spec.EnableServiceLinks = new(false)
	from := corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{}}
	from.ConfigMapRef.Name = VariablesOf(source)
	for _, container := range containers(spec) {
		container.EnvFrom = slices.Insert(container.EnvFrom, 0, from)
	}
}

// Variables returns one of those ConfigMaps for a tenant's namespace with these Services.
func Variables(settings translate.Tenant, namespace, name string, services []*corev1.Service) *corev1.ConfigMap {
	// These override each variable with which the host's kubelet would announce the host's API.
	api := serviceEnv(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "kubernetes"},
		Spec:       corev1.ServiceSpec{ClusterIP: settings.APIServerIP, Ports: []corev1.ServicePort{{Name: "https", Port: tenant.APIPort}}},
	})
	data := map[string]string{}
	byName := func(a, b *corev1.Service) int { return cmp.Compare(a.Name, b.Name) }
	for _, service := range slices.SortedFunc(slices.Values(services), byName) {
		if name == ServiceVariables && service.Name != "kubernetes" && hasAddress(service) && len(service.Spec.Ports) > 0 {
			maps.Copy(data, serviceEnv(service))
		}
	}
	maps.Copy(data, api)
	return &corev1.ConfigMap{ObjectMeta: settings.Meta(&metav1.ObjectMeta{Namespace: namespace, Name: name}, name), Data: data}
}

func hasAddress(service *corev1.Service) bool {
	return service.Spec.ClusterIP != "" && service.Spec.ClusterIP != corev1.ClusterIPNone
}

func serviceEnv(service *corev1.Service) map[string]string {
	env, ip := map[string]string{}, service.Spec.ClusterIP
	set := func(suffix, value string) {
		env[strings.ToUpper(strings.ReplaceAll(service.Name+"_"+suffix, "-", "_"))] = value
	}
	set("SERVICE_HOST", ip)
	for i, port := range service.Spec.Ports {
		number, protocol := strconv.Itoa(int(port.Port)), strings.ToLower(string(cmp.Or(port.Protocol, corev1.ProtocolTCP)))
		url, link := protocol+"://"+net.JoinHostPort(ip, number), fmt.Sprintf("PORT_%s_%s", number, protocol)
		if i == 0 {
			set("SERVICE_PORT", number)
			set("PORT", url)
		}
		if port.Name != "" {
			set("SERVICE_PORT_"+port.Name, number)
		}
		set(link, url)
		set(link+"_PROTO", protocol)
		set(link+"_PORT", number)
		set(link+"_ADDR", ip)
	}
	return env
}
