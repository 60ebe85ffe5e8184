package components

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/inputs"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// APIServer returns its Deployment, whose pods have the controller manager too, and the ConfigMap that the pods mount.
func (p ControlPlane) APIServer() (*appsv1.Deployment, *corev1.ConfigMap) {
	plugins := p.admissionPlugins()
	settings, flags := p.Settings, p.apiServerFlags()
	kubernetes := p.State.Versions.ForAPIServer(p.Version)
	pairs := []certs.Name{certs.APIServerChain, certs.EtcdClient, certs.KubeletClient, certs.FrontProxyClient, certs.SigningKey}
	if p.Certificates.ExternalHostname != "" {
		pairs = append(pairs, certs.External)
		flags["tls-sni-cert-key"] = certs.External.CertPath() + "," + certs.External.KeyPath() + ":" + p.Certificates.ExternalHostname
	}
	files := append(certs.Files(p.Set.Cluster, pairs...), workload.ConfigFiles(plugins.Name))
	// A new address should work now, and not when the kubelet next looks at the pod's Secrets.
	restartOn := append([]string{
		p.Certificates.Authorities.Trust(certs.EtcdCA), p.Certificates.SigningKey.Accepted(), p.Certificates.SigningKey.Signer(),
		plugins.Data[admissionFile],
	}, p.APIHosts...)
	for _, file := range []struct{ key, flag string }{
		{inputs.Authentication, "authentication-config"}, {inputs.Audit, "audit-policy-file"},
		{inputs.Encryption, "encryption-provider-config"},
	} {
		if content := p.Inputs.Files[file.key]; content != nil {
			files = append(files, workload.SecretFile(inputs.SecretName(p.Set.Cluster), file.key, file.key))
			restartOn = append(restartOn, string(content))
			flags[file.flag] = path.Join(workload.FilesPath, file.key)
		}
	}
	if p.Inputs.Files[inputs.Audit] != nil {
		flags["audit-log-path"] = "-"
	}
	if p.Nested.Spec.Lifecycle.DependsOnActivity() {
		p.auditToAgent(flags, plugins)
	}
	extra := p.withIssuers(settings.APIServer.ExtraArgs)
	if p.Nested.IsDedicated() {
		// The konnectivity server reads its certificate only once.
		extra, restartOn = p.serveNodes(flags, plugins, extra), append(restartOn, string(p.Certificates.Serving.CertPEM))
	}
	container := corev1.Container{
		Image:   workload.Image(settings, "kube-apiserver", kubernetes),
		Command: []string{"/usr/local/bin/kube-apiserver"},
		Args:    workload.Args(flags, extra),
		Env:     []corev1.EnvVar{workload.FieldEnv("POD_IP", "status.podIP")},
	}
	container = workload.Sized(container, settings.APIServer.Resources, "50m", "256Mi")
	pod := workload.Pod{
		Component: tenant.APIServer,
		// Restarting the API server does not mend etcd.
		Container: workload.Probed(container, corev1.URISchemeHTTPS, tenant.APIServerPort, "/readyz", "/livez?exclude=etcd"),
		Files:     files, Inputs: restartOn,
		Authority:     p.Certificates.Authorities.Stamp(),
		BindsLowPorts: true,
	}
	if proxy := p.Policy.Enforce.Proxy; proxy != nil && settings.APIServer.Authentication != nil {
		// It dials Services and pods by their addresses, which need not be private ones.
		pod.Proxy = proxy.DeepCopy()
		pod.Proxy.NoProxy = slices.Concat(proxy.NoProxy, p.Network.Services, policy.Allowing(p.Policy.Enforce.ClosedRanges))
	}
	template := pod.Template(p.Set, settings)
	template.Annotations[workload.VersionAnnotation] = kubernetes
	if p.Nested.IsDedicated() {
		p.addNodeServices(&template.Spec, plugins.Name)
	}
	p.addControllers(&template.Spec, plugins, kubernetes)
	template.Annotations["kubectl.kubernetes.io/default-container"] = string(tenant.APIServer)
	deployment := workload.Deployment(p.Set, tenant.APIServer, p.Replicas, template)
	// No old server goes before a new one is ready, so a version that does not start takes nothing down.
	deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{
		MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromInt32(1)),
	}
	return deployment, plugins
}

func (p ControlPlane) apiServerFlags() map[string]string {
	return map[string]string{
		"advertise-address":             "$(POD_IP)",
		"secure-port":                   strconv.Itoa(tenant.APIServerPort),
		"service-cluster-ip-range":      strings.Join(p.Network.Services, ","),
		"authorization-mode":            "RBAC",
		"profiling":                     "false",
		"admission-control-config-file": path.Join(workload.FilesPath, admissionFile),
		// The host allocates node ports, from a range that it does not tell.
		"service-node-port-range": "1-65535",
		// The host decides what may run, and its refusal says why.
		"allow-privileged": "true",
		// It goes on serving while the host takes it out of its Service.
		"shutdown-delay-duration":                 "5s",
		"shutdown-watch-termination-grace-period": "5s",
		"shutdown-send-retry-after":               "true",

		"client-ca-file":       certs.ClusterCA.TrustPath(),
		"tls-cert-file":        certs.APIServerChain.CertPath(),
		"tls-private-key-file": certs.APIServerChain.KeyPath(),

		"etcd-servers":  "https://" + etcd.ClientAddress(p.Set.Cluster),
		"etcd-cafile":   certs.EtcdCA.TrustPath(),
		"etcd-certfile": certs.EtcdClient.CertPath(),
		"etcd-keyfile":  certs.EtcdClient.KeyPath(),

		"kubelet-certificate-authority":   certs.ClusterCA.TrustPath(),
		"kubelet-client-certificate":      certs.KubeletClient.CertPath(),
		"kubelet-client-key":              certs.KubeletClient.KeyPath(),
		"kubelet-preferred-address-types": string(corev1.NodeInternalDNS),

		"proxy-client-cert-file":             certs.FrontProxyClient.CertPath(),
		"proxy-client-key-file":              certs.FrontProxyClient.KeyPath(),
		"requestheader-client-ca-file":       certs.FrontProxyCA.TrustPath(),
		"requestheader-allowed-names":        tenant.FrontProxyUser,
		"requestheader-username-headers":     "X-Remote-User",
		"requestheader-group-headers":        "X-Remote-Group",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",

		issuerFlag:                         p.ownIssuer(),
		"service-account-key-file":         certs.SigningKey.CertPath(),
		"service-account-signing-key-file": certs.SigningKey.KeyPath(),
		// By default it has the pod's address, which no certificate covers.
		"service-account-jwks-uri": cmp.Or(p.State.Issuers.Signing, p.ownIssuer()) + tenant.KeysPath,
		// Otherwise a pod's token of an hour would silently last a year.
		"service-account-extend-token-expiration": "false",
	}
}

const issuerFlag = "service-account-issuer"

func (p ControlPlane) ownIssuer() string {
	return "https://kubernetes.default.svc." + p.ServiceDomain
}

// withIssuers returns the user's flags with every issuer that the API server is to accept. The first one signs.
func (p ControlPlane) withIssuers(extra []controlplanev1.Arg) []controlplanev1.Arg {
	state := p.State.Issuers
	if len(state.Accepted) == 0 {
		return extra
	}
	isIssuer := func(arg controlplanev1.Arg) bool { return arg.Name == issuerFlag }
	issuers := []string{state.Signing}
	for _, arg := range extra {
		if isIssuer(arg) {
			issuers = append(issuers, arg.Value)
		}
	}
	args := slices.DeleteFunc(slices.Clone(extra), isIssuer)
	for _, issuer := range slices.Concat(issuers, []string{p.ownIssuer()}, state.Accepted) {
		if arg := (controlplanev1.Arg{Name: issuerFlag, Value: issuer}); issuer != "" && !slices.Contains(args, arg) {
			args = append(args, arg)
		}
	}
	return args
}

// IssuersOf returns the issuers that a pod of the API server accepts, the signing one first.
func IssuersOf(apiServer *corev1.Pod) (issuers []string) {
	for _, container := range slices.Concat(apiServer.Spec.InitContainers, apiServer.Spec.Containers) {
		for _, arg := range container.Args {
			if issuer, found := strings.CutPrefix(arg, "--"+issuerFlag+"="); found {
				issuers = append(issuers, issuer)
			}
		}
	}
	return issuers
}
