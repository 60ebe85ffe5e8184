package sandbox

import (
	"crypto/x509"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/pki"
	"nestling.example/nestling/sandbox/node"
)

const (
	certificateLifetime = 365 * 24 * time.Hour
	// The outside reaches this through the proxy.
	apiServerURL = "https://" + node.IP + ":6443"
)

var admin = pki.Request{CommonName: "sandbox-admin", Groups: []string{user.SystemPrivilegedGroup}, Client: true}

// keys are a sandbox's authorities, which it keeps in dir.
type keys struct{ sandbox, dir string }

// writeAuthorities gives a new sandbox its keys, and the user a kubeconfig.
func (k keys) writeAuthorities(proxy url.URL) error {
	now := time.Now()
	authority, caErr := pki.NewAuthority("sandbox", now)
	frontProxyCA, frontProxyErr := pki.NewAuthority("sandbox-front-proxy", now)
	_, signingKey, keyErr := pki.NewSigningKey(x509.ECDSA)
	if err := errors.Join(caErr, frontProxyErr, keyErr); err != nil {
		return err
	}
	frontProxy, frontProxyErr := frontProxyCA.Issue(pki.Request{CommonName: "front-proxy-client", Client: true}, now, certificateLifetime)
	pair, err := authority.Issue(admin, now, certificateLifetime)
	if err := errors.Join(frontProxyErr, err); err != nil {
		return err
	}
	config, err := k.kubeconfig("admin", authority, pair, proxy.String())
	return errors.Join(err, writeFiles(k.dir, map[string][]byte{
		"ca.crt": authority.CertPEM, "ca.key": authority.KeyPEM, "sa.key": signingKey, "kubeconfig": config,
		"front-proxy-ca.crt": frontProxyCA.CertPEM, "front-proxy.crt": frontProxy.CertPEM, "front-proxy.key": frontProxy.KeyPEM,
	}))
}

// writeCredentials gives each daemon of a node NAME.crt, NAME.key and NAME.conf.
func (k keys) writeCredentials(self member) error {
	certPEM, certErr := os.ReadFile(filepath.Join(k.dir, "ca.crt"))
	keyPEM, keyErr := os.ReadFile(filepath.Join(k.dir, "ca.key"))
	authority, err := pki.Parse(certPEM, keyPEM)
	if err := errors.Join(certErr, keyErr, err); err != nil {
		return err
	}
	requests := map[string]pki.Request{
		"admin":      admin,
		"kube-proxy": {CommonName: user.KubeProxy, Client: true},
		"kubelet": {
			CommonName: "system:node:" + self.Name, Groups: []string{user.NodesGroup}, Hosts: []string{self.Name, self.IP}, Client: true,
		},
	}
	if self.Node == node.First {
		requests["controller-manager"] = pki.Request{CommonName: user.KubeControllerManager, Client: true}
		requests["scheduler"] = pki.Request{CommonName: user.KubeScheduler, Client: true}
		requests["apiserver"] = pki.Request{CommonName: "kube-apiserver", Hosts: []string{
			node.IP, "10.96.0.1", "kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local",
		}}
	}
	files := map[string][]byte{"ca.crt": certPEM}
	for name, request := range requests {
		pair, err := authority.Issue(request, time.Now(), certificateLifetime)
		if err != nil {
			return err
		}
		files[name+".crt"], files[name+".key"] = pair.CertPEM, pair.KeyPEM
		files[name+".conf"], err = k.kubeconfig(name, authority, pair, "")
		if err != nil {
			return err
		}
	}
	return writeFiles(self.dir, files)
}

func (k keys) kubeconfig(name string, authority, pair pki.Pair, proxyURL string) ([]byte, error) {
	return kubeconfig.Write("nestling-"+k.sandbox, name,
		clientcmdapi.Cluster{Server: apiServerURL, CertificateAuthorityData: authority.CertPEM, ProxyURL: proxyURL},
		clientcmdapi.AuthInfo{ClientCertificateData: pair.CertPEM, ClientKeyData: pair.KeyPEM})
}

func writeFiles(dir string, files map[string][]byte) (err error) {
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return err
}
