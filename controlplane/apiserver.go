package controlplane

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/policy"
	"nestling.example/nestling/tenant"
)

// ensureAPIServer returns the Deployment if that has been applied, even along with a problem.
func (a *actor) ensureAPIServer(ctx context.Context, certificates certificates) (*appsv1.Deployment, error) {
	if !certificates.areIssued {
		return nil, errNoCertificates
	}
	if a.next.Stopped == nil {
		// An API server exits when etcd does not answer soon, and would start its life in a crash loop.
		if !a.next.Etcd.Ready && !a.next.Etcd.Starting && ptr.Deref(a.plane.Status.Replicas, 0) == 0 {
			return nil, plan.ErrNoEtcd
		}
		if err := a.inputs.require(authenticationInput, auditInput, encryptionInput); err != nil {
			return nil, err
		}
		if err := a.revokeBeforeStart(ctx); err != nil {
			return nil, err
		}
	}
	plugins := a.admissionPlugins(certificates.nested)
	deployment := a.apiServerDeployment(certificates, plugins)
	if err := a.Apply(ctx, plugins); err != nil {
		return nil, err
	}
	if err := a.roll(ctx, a.Set, tenant.APIServer, deployment, &deployment.Spec.Template.Spec); err != nil {
		return nil, err
	}
	a.reportReplicas(deployment.Status)
	if a.next.Stopped != nil {
		return deployment, a.next.Stopped
	}
	return deployment, workload.Available(ctx, a.Set, tenant.APIServer, deployment)
}

func (a *actor) apiServerDeployment(certificates certificates, plugins *corev1.ConfigMap) *appsv1.Deployment {
	settings, flags := a.settings, a.apiServerFlags(certificates.serviceRanges)
	kubernetes := a.next.State.Versions.ForAPIServer(a.plane.Spec.Version)
	pairs := []certs.Name{certs.APIServerChain, certs.EtcdClient, certs.KubeletClient, certs.FrontProxyClient, certs.SigningKey}
	if certificates.external != nil {
		pairs = append(pairs, certs.External)
		flags["tls-sni-cert-key"] = certs.External.CertPath() + "," + certs.External.KeyPath() + ":" + certificates.external.hostname
	}
	files := append(certs.Files(a.Cluster, pairs...), workload.ConfigFiles(plugins.Name))
	// A new address should work now, and not when the kubelet next looks at the pod's Secrets.
	inputs := []string{certificates.authorities.Trust(certs.EtcdCA), certificates.signingKey.Accepted(), plugins.Data[admissionFile]}
	inputs = append(inputs, certificates.apiHosts...)
	for _, file := range []struct{ key, flag string }{
		{authenticationInput, "authentication-config"}, {auditInput, "audit-policy-file"}, {encryptionInput, "encryption-provider-config"},
	} {
		if content := a.inputs.copies[file.key]; content != nil {
			files, inputs = append(files, workload.SecretFile(a.inputsName(), file.key, file.key)), append(inputs, string(content))
			flags[file.flag] = path.Join(workload.FilesPath, file.key)
		}
	}
	if a.inputs.copies[auditInput] != nil {
		flags["audit-log-path"] = "-"
	}
	if certificates.nested.Spec.Lifecycle.DependsOnActivity() {
		a.auditToAgent(flags, plugins)
	}
	extra := a.withIssuers(settings.APIServer.ExtraArgs)
	if certificates.nested.IsDedicated() {
		// The konnectivity server reads its certificate only once.
		extra, inputs = a.serveNodes(flags, plugins, extra), append(inputs, string(certificates.serving.CertPEM))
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
		Files:     files, Inputs: inputs,
		Authority:     certificates.authorities.Stamp(),
		BindsLowPorts: true,
	}
	if proxy := a.policy.Enforce.Proxy; proxy != nil && settings.APIServer.Authentication != nil {
		// It dials Services and pods by their addresses, which need not be private ones.
		pod.Proxy = proxy.DeepCopy()
		pod.Proxy.NoProxy = slices.Concat(proxy.NoProxy, certificates.serviceRanges, policy.Allowing(a.policy.Enforce.ClosedRanges))
	}
	template := pod.Template(a.Set, settings)
	template.Annotations[workload.VersionAnnotation] = kubernetes
	if certificates.nested.IsDedicated() {
		a.addNodeServices(&template.Spec, certificates.serviceRanges, plugins.Name)
	}
	deployment := workload.Deployment(a.Set, tenant.APIServer, a.next.Replicas, template)
	// No old server goes before a new one is ready, so a version that does not start takes nothing down.
	deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{
		MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromInt32(1)),
	}
	return deployment
}

func (a *actor) apiServerFlags(serviceRanges []string) map[string]string {
	return map[string]string{
		"advertise-address":             "$(POD_IP)",
		"secure-port":                   strconv.Itoa(tenant.APIServerPort),
		"service-cluster-ip-range":      strings.Join(serviceRanges, ","),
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

		"etcd-servers":  "https://" + etcd.ClientAddress(a.Cluster),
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

		issuerFlag:                         a.ownIssuer(),
		"service-account-key-file":         certs.SigningKey.CertPath(),
		"service-account-signing-key-file": certs.SigningKey.KeyPath(),
		// By default it has the pod's address, which no certificate covers.
		"service-account-jwks-uri": cmp.Or(a.next.State.Issuers.Signing, a.ownIssuer()) + tenant.KeysPath,
		// Otherwise a pod's token of an hour would silently last a year.
		"service-account-extend-token-expiration": "false",
	}
}
