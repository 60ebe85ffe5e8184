// Package certs says which certificates a tenant needs, and keeps them in Secrets on the host.
package certs

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// Name names a key pair of a tenant. It ends the name of its Secret, and no Name ends another, so two
// clusters in one namespace never need the same Secret.
type Name string

// The key pairs that Cluster API's contract names. They are made once.
const (
	ClusterCA    Name = "ca"
	EtcdCA       Name = "etcd"
	FrontProxyCA Name = "proxy"
	SigningKey   Name = "sa"
)

// The certificates that those CAs sign.
const (
	EtcdMember        Name = "etcd-member-cert"
	EtcdClient        Name = "etcd-client-cert"
	APIServer         Name = "apiserver-cert"
	KubeletClient     Name = "kubelet-client-cert"
	FrontProxyClient  Name = "proxy-client-cert"
	ControllerManager Name = "controller-manager-cert"
	Admin             Name = "admin-cert"
	Agent             Name = "vn-agent-cert"
	Scheduler         Name = "scheduler-cert"
	NodeServices      Name = "node-services-cert"
)

// What the API server presents to its callers.
const (
	// APIServerChain is APIServer with the bridges to earlier CAs.
	APIServerChain Name = "apiserver-chain"
	// External is signed by an outside issuer, for the external host name.
	External Name = "external-cert"
)

// Secret returns the name of the pair's Secret.
func (n Name) Secret(cluster tenant.Cluster) string { return cluster.Name + "-" + string(n) }

// CertPath is where a pod that has the pair's Files finds the certificate.
func (n Name) CertPath() string { return path.Join(workload.FilesPath, string(n), corev1.TLSCertKey) }

// KeyPath is where that pod finds the key.
func (n Name) KeyPath() string {
	return path.Join(workload.FilesPath, string(n), corev1.TLSPrivateKeyKey)
}

// TrustPath is where a pod finds the certificates to trust for this CA.
func (n Name) TrustPath() string { return path.Join(workload.FilesPath, n.trustKey()) }

func (n Name) trustKey() string { return string(n) + ".crt" }

// Files gives a pod the tenant's trust bundles and the named key pairs.
func Files(cluster tenant.Cluster, names ...Name) []corev1.VolumeProjection {
	files := []corev1.VolumeProjection{workload.ConfigFiles(trustName(cluster))}
	for _, name := range names {
		files = append(files, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: name.Secret(cluster)},
			Items: []corev1.KeyToPath{
				{Key: corev1.TLSCertKey, Path: path.Join(string(name), corev1.TLSCertKey)},
				{Key: corev1.TLSPrivateKeyKey, Path: path.Join(string(name), corev1.TLSPrivateKeyKey)},
			},
		}})
	}
	return files
}

// Leaf is a certificate that a tenant needs.
type Leaf struct {
	name, authority Name
	request         pki.Request
}

// ForControlPlane lists the control plane's certificates. The API server answers to apiHosts too.
func ForControlPlane(cluster tenant.Cluster, serviceDomain string, apiHosts []string) []Leaf {
	apiHosts = slices.Concat(apiHosts, []string{
		cluster.ServiceHost(tenant.APIServer), "localhost", "127.0.0.1",
		"kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + serviceDomain,
	})
	etcdHosts := []string{
		cluster.ServiceHost(tenant.Etcd), "*." + cluster.ServiceHost(tenant.Etcd), cluster.ServiceHost(tenant.EtcdClients), "localhost",
	}
	return []Leaf{
		{EtcdMember, EtcdCA, pki.Request{CommonName: "etcd", Hosts: etcdHosts, Client: true}},
		{EtcdClient, EtcdCA, pki.Request{CommonName: "kube-apiserver-etcd-client", Client: true}},
		{APIServer, ClusterCA, pki.Request{CommonName: "kube-apiserver", Hosts: apiHosts}},
		{KubeletClient, ClusterCA, pki.Request{CommonName: string(cluster.ID()), Client: true}},
		{FrontProxyClient, FrontProxyCA, pki.Request{CommonName: tenant.FrontProxyUser, Client: true}},
		{ControllerManager, ClusterCA, pki.Request{CommonName: user.KubeControllerManager, Client: true}},
		{Admin, ClusterCA, pki.Request{CommonName: "kubernetes-admin", Groups: []string{user.SystemPrivilegedGroup}, Client: true}},
	}
}

// ForDedicatedNodes lists those that a control plane needs beside them, if it has nodes of its own.
func ForDedicatedNodes() []Leaf {
	return []Leaf{
		{Scheduler, ClusterCA, pki.Request{CommonName: user.KubeScheduler, Client: true}},
		{NodeServices, ClusterCA, pki.Request{CommonName: tenant.NodeServicesUser, Client: true}},
	}
}

// ForAgent returns the agent's certificate, whose common name tells it its tenant. Its rights in the
// tenant come from its group, because the tenant's admin could delete any binding.
func ForAgent(cluster tenant.Cluster) Leaf {
	return Leaf{Agent, ClusterCA, pki.Request{
		CommonName: string(cluster.ID()),
		Groups:     []string{user.SystemPrivilegedGroup},
		Hosts:      []string{cluster.ServiceHost(tenant.Agent), tenant.MetricsService + ".kube-system.svc", "*." + tenant.AddressDomain},
		Client:     true,
	}}
}
