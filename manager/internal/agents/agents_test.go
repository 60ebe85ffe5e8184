package agents

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"nestling.example/nestling/tenant"
)

// A manager's HTTPS_PROXY is for the outside, and need not reach pods.
func TestATransportUsesNoProxyUnlessItsCallerAsks(t *testing.T) {
	transport, err := NewTransport(t.Context(), fake.NewFakeClient(), tenant.Cluster{Namespace: "a", Name: "b"}, time.Second)
	if err == nil {
		t.Error("a tenant without certificates gave no error")
	}
	if transport.Proxy != nil {
		t.Error("the transport has a proxy")
	}
}
