package translate

import (
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/tenant"
)

// connect points a pod at the tenant's API, and away from the host's.
func (t Tenant) connect(spec *corev1.PodSpec) {
	spec.EnableServiceLinks = new(false)
	for _, container := range containers(spec) {
		container.Env = withDefaults(t.apiEnv(), container.Env)
	}
	// The host's cluster DNS would answer with the host's Services.
	if spec.DNSPolicy != corev1.DNSNone {
		spec.DNSPolicy = corev1.DNSDefault
	}
	spec.HostAliases = append(spec.HostAliases, corev1.HostAlias{
		IP:        t.APIServerIP,
		Hostnames: []string{"kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + t.ServiceDomain},
	})
}

// apiEnv overrides each variable with which the host's kubelet would announce the host's API.
func (t Tenant) apiEnv() []corev1.EnvVar {
	port := strconv.Itoa(tenant.APIPort)
	url := "tcp://" + net.JoinHostPort(t.APIServerIP, port)
	return []corev1.EnvVar{
		{Name: "KUBERNETES_SERVICE_HOST", Value: t.APIServerIP},
		{Name: "KUBERNETES_SERVICE_PORT", Value: port},
		{Name: "KUBERNETES_SERVICE_PORT_HTTPS", Value: port},
		{Name: "KUBERNETES_PORT", Value: url},
		{Name: "KUBERNETES_PORT_443_TCP", Value: url},
		{Name: "KUBERNETES_PORT_443_TCP_PROTO", Value: "tcp"},
		{Name: "KUBERNETES_PORT_443_TCP_PORT", Value: port},
		{Name: "KUBERNETES_PORT_443_TCP_ADDR", Value: t.APIServerIP},
	}
}

// withDefaults puts the defaults first, so that a container's own variables can refer to them.
func withDefaults(defaults, own []corev1.EnvVar) []corev1.EnvVar {
	var env []corev1.EnvVar
	for _, variable := range defaults {
		if !slices.ContainsFunc(own, func(other corev1.EnvVar) bool { return other.Name == variable.Name }) {
			env = append(env, variable)
		}
	}
	return append(env, own...)
}
