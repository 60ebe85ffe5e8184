package integration

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/internal/splice"
)

// expiredToken has no valid signature either, so that an API server refuses it without the test waiting for a real expiry.
func expiredToken() string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return encode(`{"alg":"RS256"}`) + "." + encode(fmt.Sprintf(`{"exp":%d}`, time.Now().Add(-time.Hour).Unix())) + "." + encode("none")
}

// This host's Services lead to no activator. So a port stands in for it, and the test wakes the tenant when that is called.
func TestAnExecKubeconfigWakesATenantWhoseTokenHasExpired(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	home := dev.home
	printed := home.nestling("access", "grant", "anna", "--cluster=dev", "--cluster-role=view", "--print", "--exec")

	t.Log("on the host, the person may only get the Secret")
	home.kubectl("create", "serviceaccount", "person")
	home.kubectl("create", "role", "person", "--verb=get", "--resource=secrets", "--resource-name=anna")
	home.kubectl("create", "rolebinding", "person", "--role=person", "--serviceaccount="+home.namespace+":person")
	person := home.withToken(home.kubectl("create", "token", "person"))
	program, err := filepath.Abs(nestling)
	home.Expect(err).NotTo(gomega.HaveOccurred())
	config, err := clientcmd.Load([]byte(printed))
	home.Expect(err).NotTo(gomega.HaveOccurred())
	for _, user := range config.AuthInfos {
		user.Exec.Command, user.Exec.Env[0].Value = program, person.kubeconfig
		user.Exec.Args = append(user.Exec.Args, "--context=")
	}
	content, err := clientcmd.Write(*config)
	home.Expect(err).NotTo(gomega.HaveOccurred())
	anna := home.using(string(content))
	listPods := func() error { return anna.try("get", "--raw", "/api/v1/namespaces/default/pods") }
	home.Eventually(listPods).Should(gomega.Succeed())

	home.nestling("sleep", "dev")
	listener, err := serve.Listen(t.Context(), "127.0.0.1", 0)
	home.Expect(err).NotTo(gomega.HaveOccurred())
	called := make(chan string, 100)
	go splice.Serve(t.Context(), listener, func(caller net.Conn) {
		called <- caller.RemoteAddr().String()
		_, _ = io.Copy(io.Discard, caller)
	})
	expiredAt := func(endpoint clientcmdapi.Cluster) string {
		content, err := kubeconfig.Write("dev", "anna", endpoint, clientcmdapi.AuthInfo{Token: expiredToken()})
		home.Expect(err).NotTo(gomega.HaveOccurred())
		return string(content)
	}
	home.patch("secret/anna", "{stringData: {%s: %q}}", kubeconfig.SecretKey, expiredAt(kubeconfig.Endpoint(config)))

	t.Log("if nothing would wake the tenant, the plugin says so")
	home.Expect(listPods()).To(failWith("cannot be renewed", "nestling wake"))

	t.Log("otherwise the first request is answered")
	outside := clientcmdapi.Cluster{Server: "https://" + listener.Addr().String()}
	home.patch("secret/anna", "{stringData: {%s: %q}}", kubeconfig.ExternalKey, expiredAt(outside))
	outcome := make(chan error, 1)
	go func() { outcome <- listPods() }()
	home.Eventually(called).Should(gomega.Receive())
	home.nestling("wake", "dev", "--wait=false")
	home.Expect(<-outcome).To(gomega.Succeed())
}
