package translate

import (
	"fmt"
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
)

func TestAnIngressWhoseSecretHasAReservedNameIsRefused(t *testing.T) {
	served := dev
	served.Limits.Hostnames = anything
	for name, want := range map[string]string{
		"web": "<nil>", "nestling.web": "spec.tls[0].secretName is not allowed: that name is reserved on the host; give the Secret another",
	} {
		_, err := served.Ingress(parse[networkingv1.Ingress](t, "spec: {tls: [{hosts: [a.test], secretName: "+name+"}]}"))
		same(t, name, fmt.Sprint(err), want)
	}
}
