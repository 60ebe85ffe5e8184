package connect

import (
	"context"
	"crypto/x509"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/internal/workload"
)

const newAddressPatience = 3 * time.Minute

// AwaitNewAddress waits while the API servers restart for an address that was just exposed,
// so that the kubeconfig works at once.
func (t Tenant) AwaitNewAddress(ctx context.Context) {
	if _, err := t.Kubeconfig(ctx, true); err != nil || !t.lacksAddress(ctx) {
		return
	}
	t.host.Say("Waiting for the API server to serve its new address")
	if wait.PollUntilContextTimeout(ctx, PollInterval, newAddressPatience, false, func(ctx context.Context) (bool, error) {
		return !t.lacksAddress(ctx) && t.apiServersAgree(ctx), nil
	}) != nil {
		t.host.Say("Note: it does not yet; see `nestling describe %s`.", t.name)
	}
}

// lacksAddress is false if it cannot tell, as from where the address cannot be reached.
func (t Tenant) lacksAddress(ctx context.Context) bool {
	parts, err := t.Parts(ctx)
	if err != nil {
		return false
	}
	exposed := parts.Nested.Status.ExternalEndpoints
	if len(exposed) == 0 {
		return false
	}
	connection := t.quickLogin(ctx)
	if connection == nil || connection.Host != "https://"+exposed[0].String() {
		return true
	}
	served, err := discovery.NewDiscoveryClientForConfig(connection)
	if err == nil {
		_, err = platform.Version(ctx, served)
	}
	_, oldCertificate := errors.AsType[x509.HostnameError](err)
	// A server that is restarting for the address may be too busy to show its certificate.
	return oldCertificate || err != nil && !t.apiServersAgree(ctx)
}

// apiServersAgree reports whether all of a tenant's API servers were started with the same inputs.
func (t Tenant) apiServersAgree(ctx context.Context) bool {
	var pods corev1.PodList
	err := t.host.API.List(ctx, &pods, client.InNamespace(t.host.Namespace), client.MatchingLabels(t.apiServerLabels()))
	inputs := sets.New[string]()
	for _, pod := range pods.Items {
		if pod.Status.Phase == corev1.PodRunning || pod.Status.Phase == corev1.PodPending {
			inputs.Insert(pod.Annotations[workload.InputsAnnotation])
		}
	}
	return err != nil || inputs.Len() <= 1
}
