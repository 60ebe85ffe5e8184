package sandbox

import (
	"errors"
	"net/url"
	"os"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/sandbox/node"
)

const (
	certificateLifetime = 365 * 24 * time.Hour
	// This is the node's own loopback, which the outside reaches through the proxy.
	apiServerURL = "https://127.0.0.1:6443"
)

var nodeCertificates = map[string]pki.Request{
	"apiserver":          {CommonName: "kube-apiserver", Hosts: []string{"127.0.0.1", node.IP, "10.96.0.1", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"}},
	"admin":              {CommonName: "sandbox-admin", Groups: []string{user.SystemPrivilegedGroup}, Client: true},
	"controller-manager": {CommonName: user.KubeControllerManager, Client: true},
	"scheduler":          {CommonName: user.KubeScheduler, Client: true},
	"kube-proxy":         {CommonName: user.KubeProxy, Client: true},
	"kubelet":            {CommonName: "system:node:" + node.Name, Groups: []string{user.NodesGroup}, Hosts: []string{node.Name, node.IP}, Client: true},
}

// writeCredentials gives each daemon NAME.crt, NAME.key and NAME.conf, and the user a kubeconfig.
func (s *Sandbox) writeCredentials(proxy url.URL) error {
	now := time.Now()
	authority, caErr := pki.NewAuthority("sandbox", now)
	frontProxyCA, frontProxyErr := pki.NewAuthority("sandbox-front-proxy", now)
	_, signingKey, keyErr := pki.NewSigningKey()
	if err := errors.Join(caErr, frontProxyErr, keyErr); err != nil {
		return err
	}
	frontProxy, err := frontProxyCA.Issue(pki.Request{CommonName: "front-proxy-client", Client: true}, now, certificateLifetime)
	if err != nil {
		return err
	}
	files := map[string][]byte{
		"ca.crt": authority.CertPEM, "ca.key": authority.KeyPEM, "sa.key": signingKey,
		"front-proxy-ca.crt": frontProxyCA.CertPEM, "front-proxy.crt": frontProxy.CertPEM, "front-proxy.key": frontProxy.KeyPEM,
	}
	write := func(name, proxyURL string) ([]byte, error) {
		return kubeconfig.Write("nestling-"+s.name, name,
			clientcmdapi.Cluster{Server: apiServerURL, CertificateAuthorityData: authority.CertPEM, ProxyURL: proxyURL},
			clientcmdapi.AuthInfo{ClientCertificateData: files[name+".crt"], ClientKeyData: files[name+".key"]})
	}
	for name, request := range nodeCertificates {
		pair, err := authority.Issue(request, now, certificateLifetime)
		if err != nil {
			return err
		}
		files[name+".crt"], files[name+".key"] = pair.CertPEM, pair.KeyPEM
		if files[name+".conf"], err = write(name, ""); err != nil {
			return err
		}
	}
	files["kubeconfig"], err = write("admin", proxy.String())
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(s.path(name), content, 0o600))
	}
	return err
}

// issue returns a serving certificate from the sandbox's CA, and that CA.
func (s *Sandbox) issue(host string) (pair, authority pki.Pair, err error) {
	certPEM, certErr := os.ReadFile(s.path("ca.crt"))
	keyPEM, keyErr := os.ReadFile(s.path("ca.key"))
	authority, err = pki.Parse(certPEM, keyPEM)
	if err := errors.Join(certErr, keyErr, err); err != nil {
		return pki.Pair{}, pki.Pair{}, err
	}
	pair, err = authority.Issue(pki.Request{CommonName: host, Hosts: []string{host}}, time.Now(), certificateLifetime)
	return pair, authority, err
}
