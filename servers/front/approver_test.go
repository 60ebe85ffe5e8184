package front

import (
	"crypto/ed25519"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

func TestANodeGetsACertificateOnlyForWhatIsItsOwn(t *testing.T) {
	node := func(name, addresses string) corev1.Node {
		listed := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
		for address := range strings.FieldsSeq(addresses) {
			listed.Status.Addresses = append(listed.Status.Addresses, corev1.NodeAddress{Address: address})
		}
		return listed
	}
	const reserved = "lab.example.com x.api.example.com *.example.com LAB.example.com kubernetes hook.shop.svc " +
		"203.0.113.7 10.96.3.4 240.0.0.1 127.0.0.2"
	known := claims{
		nodes: []corev1.Node{node("a", "192.168.0.1 a.lan 192.168.0.2 b "+reserved), node("b", "192.168.0.2")},
		apiServer: &x509.Certificate{
			DNSNames: []string{"lab.example.com", "*.api.example.com", "kubernetes"}, IPAddresses: []net.IP{net.ParseIP("203.0.113.7")},
		},
		serviceRanges: []string{"10.96.0.0/16"},
	}
	_, key, _ := ed25519.GenerateKey(nil)
	expect := func(subject, names, want string) {
		t.Helper()
		template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: nodeUserPrefix + subject}}
		for name := range strings.FieldsSeq(names) {
			if address := net.ParseIP(name); address != nil {
				template.IPAddresses = append(template.IPAddresses, address)
			} else {
				template.DNSNames = append(template.DNSNames, name)
			}
		}
		request, err := cert.MakeCSRFromTemplate(key, template)
		if err != nil {
			t.Fatal(err)
		}
		err = known.check(certificatesv1.CertificateSigningRequestSpec{Username: nodeUserPrefix + "a", Request: request})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", names, err, want)
		}
	}
	expect("a", "a a.lan 192.168.0.1", "")
	expect("b", "a", "in the name of")
	for _, name := range []string{"b", "192.168.0.2", "192.168.0.3", "unlisted"} {
		expect("a", "a "+name, "not this node's alone")
	}
	for name := range strings.FieldsSeq(reserved) {
		expect("a", "a "+name, "may stand for the control plane")
	}
}
