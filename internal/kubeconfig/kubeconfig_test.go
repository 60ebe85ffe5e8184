package kubeconfig

import (
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestAKubeconfigMayNameNoFileAndNoCommand(t *testing.T) {
	for name, c := range map[string]struct {
		cluster clientcmdapi.Cluster
		user    clientcmdapi.AuthInfo
		allowed bool
	}{
		"inline":      {user: clientcmdapi.AuthInfo{Token: "t"}, allowed: true},
		"CA file":     {cluster: clientcmdapi.Cluster{CertificateAuthority: "/ca"}},
		"token file":  {user: clientcmdapi.AuthInfo{TokenFile: "/token"}},
		"key file":    {user: clientcmdapi.AuthInfo{ClientKey: "/key"}},
		"cert file":   {user: clientcmdapi.AuthInfo{ClientCertificate: "/cert"}},
		"command":     {user: clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{Command: "true"}}},
		"auth plugin": {user: clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "oidc"}}},
	} {
		content, err := Write("c", "u", c.cluster, c.user)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Parse(content); (err == nil) != c.allowed {
			t.Errorf("%s: got %v, want allowed=%v", name, err, c.allowed)
		}
	}
}
