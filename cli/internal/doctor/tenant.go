package doctor

import (
	"context"
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Tenants makes and removes the throwaway tenant.
type Tenants interface {
	// Start returns the admin's access to a new, ready tenant. It lasts as long as the context.
	Start(ctx context.Context, namespace string, pullSecrets []corev1.LocalObjectReference) (*rest.Config, error)
	// Remove returns when the tenant is gone, if there is one.
	Remove(ctx context.Context, namespace string) error
}

func (v *Visit) tryTenant(ctx context.Context) error {
	config, err := v.Tenants.Start(ctx, v.host.namespace, v.pullSecretNames())
	if err != nil {
		return err
	}
	admin, err := client.New(config, client.Options{Scheme: v.Host.Scheme()})
	v.tenant = place{admin, config, metav1.NamespaceDefault, v.Patience}
	return err
}

func (v *Visit) tryTenantPod(ctx context.Context) error {
	pod := &corev1.Pod{ObjectMeta: v.tenant.meta("client"), Spec: v.probePod()}
	// This brings in the one container that Nestling adds to a pod.
	pod.Spec.Hostname, pod.Spec.Subdomain = "client", "probes"
	if err := v.tenant.retry(ctx, func() error { return client.IgnoreAlreadyExists(v.tenant.api.Create(ctx, pod)) }); err != nil {
		return err
	}
	return v.tenant.awaitRunning(ctx, "client")
}

func (v *Visit) tryTenantExec(ctx context.Context) error {
	if err := v.tenant.awaitAnswer(ctx, "client", "version"); err != nil {
		return fmt.Errorf("%w; the tenant's API server must reach its vn-agent, and that the host's API", err)
	}
	return nil
}

func (v *Visit) tryTenantDNS(ctx context.Context) error {
	if err := v.tenant.awaitAnswer(ctx, "client", "probe", "resolve", "kubernetes.default.svc"); err != nil {
		return fmt.Errorf("%w; the host's network must carry port 53, UDP and TCP, between pods on all nodes", err)
	}
	return nil
}

func (v *Visit) tryTenantNetwork(ctx context.Context) error {
	server, err := v.host.podIP(ctx, "server")
	if err != nil {
		return err
	}
	err = v.tenant.awaitDial(ctx, "kubernetes.default.svc:443", open,
		"a tenant's pod cannot reach its own API; the host's network must carry port 6443 between pods on all nodes")
	if err != nil || !v.enforcesPolicies {
		return err
	}
	return v.tenant.awaitDial(ctx, net.JoinHostPort(server, strconv.Itoa(probePort)), closed,
		"a tenant reaches the host's pod at "+server+"; "+
			"see that no NestedPolicy grants its range, and put the host's ranges into enforce.closedRanges")
}
