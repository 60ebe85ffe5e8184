package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/cli/internal/view"
	"nestling.example/nestling/internal/kubeconfig"
	"nestling.example/nestling/internal/serve"
	"nestling.example/nestling/internal/tunnel"
	"nestling.example/nestling/tenant"
)

// Tenant is a cluster in the host's namespace. It need not exist.
type Tenant struct {
	host *Host
	name string
}

// Tenant returns the one of this name.
func (h *Host) Tenant(name string) Tenant { return Tenant{h, name} }

// Parts reads the tenant's resources.
func (t Tenant) Parts(ctx context.Context) (view.Parts, error) {
	cluster, err := t.host.Cluster(ctx, t.name)
	if err != nil {
		return view.Parts{}, err
	}
	return t.host.PartsOf(ctx, cluster), nil
}

// Kubeconfig returns the admin's. Unless internal is set, it prefers the one with the tenant's exposed address.
func (t Tenant) Kubeconfig(ctx context.Context, internal bool) (*clientcmdapi.Config, error) {
	if _, err := t.host.Cluster(ctx, t.name); err != nil {
		return nil, err
	}
	if !internal {
		if config, err := t.host.ReadKubeconfig(ctx, kubeconfig.ExternalSecretName(t.name), kubeconfig.SecretKey); err == nil {
			return config, nil
		}
	}
	config, err := t.host.ReadKubeconfig(ctx, kubeconfig.SecretName(t.name), kubeconfig.SecretKey)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the cluster %q has no kubeconfig yet; see `nestling describe %[1]s`", t.name)
	}
	return config, err
}

// quickLogin is for one look at the tenant. It is nil if the tenant has no address that could work from here.
func (t Tenant) quickLogin(ctx context.Context) *rest.Config {
	config, err := t.Kubeconfig(ctx, false)
	if err != nil || !IsReachable(config) {
		return nil
	}
	login, _ := Login(config, 2*time.Second)
	return login
}

func (t Tenant) apiServerLabels() map[string]string {
	return tenant.Cluster{Namespace: t.host.Namespace, Name: t.name}.Selector(tenant.APIServer)
}

// Tunnel leads from a port on 127.0.0.1 to a tenant's API, through the host's.
type Tunnel struct {
	// Kubeconfig is the admin's, with that port as its address.
	Kubeconfig *clientcmdapi.Config
	listener   net.Listener
	target     tunnel.Target
}

// Tunnel opens the port, or a free one for 0, and wakes the tenant.
func (t Tenant) Tunnel(ctx context.Context, port uint16) (*Tunnel, error) {
	listener, err := serve.Listen(ctx, "127.0.0.1", int(port))
	if err != nil {
		return nil, err
	}
	config, err := t.Kubeconfig(ctx, true)
	if err == nil {
		err = t.WakeIfIdle(ctx) // A client's first handshake would not wait for that.
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	for _, cluster := range config.Clusters {
		if original, err := url.Parse(cluster.Server); err == nil {
			cluster.TLSServerName = original.Hostname() // The certificate depends on the name that is asked for.
		}
		cluster.Server, cluster.ProxyURL = "https://"+listener.Addr().String(), ""
	}
	return &Tunnel{config, listener, tunnel.Target{
		Config: t.host.Config, Namespace: t.host.Namespace, Selector: labels.Set(t.apiServerLabels()).String(), Port: tenant.APIServerPort,
		Start: t.WakeIfIdle,
	}}, nil
}

// Serve relays connections until the context ends or the tunnel is closed.
func (t *Tunnel) Serve(ctx context.Context, complain func(error)) error {
	return t.target.Serve(ctx, t.listener, complain)
}

// Close closes the port.
func (t *Tunnel) Close() error { return t.listener.Close() }

// WakeIfIdle returns once the API of a tenant that sleeps for idleness is back. It leaves any other tenant as it is.
func (t Tenant) WakeIfIdle(ctx context.Context) error {
	parts, err := t.Parts(ctx)
	if err != nil {
		return err
	}
	plane := parts.Plane
	isWaking := !conditions.IsTrue(plane, controlplanev1.APIServerAvailableCondition) && plane.Status.Mode == controlplanev1.ModeRunning &&
		time.Since(plane.Status.LastWakeTime.Time) < DefaultTimeout
	if plane.SleepsUntilRequest() {
		t.host.Say("Waking the cluster %s.", t.name)
		if err := t.host.Ask(ctx, plane, controlplanev1.WakeAnnotation, Nonce()); err != nil {
			return err
		}
	} else if !isWaking {
		return nil
	}
	err = wait.PollUntilContextTimeout(ctx, PollInterval, DefaultTimeout, true, func(ctx context.Context) (bool, error) {
		plane = t.host.PartsOf(ctx, parts.Cluster).Plane
		return conditions.IsTrue(plane, controlplanev1.APIServerAvailableCondition), nil
	})
	if err != nil {
		return fmt.Errorf("the cluster %q does not wake: %s", t.name, conditions.GetMessage(plane, clusterv1.AvailableCondition))
	}
	return nil
}
