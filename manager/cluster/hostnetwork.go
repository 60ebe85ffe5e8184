package cluster

import (
	"context"
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/lru"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/ondemand"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/manager/netprobe"
	"nestling.example/nestling/tenant"
)

const (
	// The host's own Services and pods are not in the manager's cache.
	recheckHostNetwork = time.Minute
	// To list all pods is costly, so that is seldom done on a host whose pods have only private addresses.
	recheckPrivatePods = 15 * time.Minute
	maxNamedServices   = 1024
)

// hostNetwork follows the host's load balancers, the addresses of its pods, and where the manager's own queries go, which is
// where every fenced pod's must be let through.
type hostNetwork struct {
	host       *owned.Host
	namespace  string
	known      atomic.Pointer[platform.Network]
	changed    chan event.GenericEvent
	podsListed time.Time
	ports      hostPorts
	tenantPods *ondemand.Cache
}

// networkView is what one reconcile knows of the host's network.
type networkView struct {
	platform.Network
	probe netprobe.Result
	ports hostPorts
	// tenantPods have only their labels and named ports.
	tenantPods *ondemand.Cache
}

func newHostNetwork(ctx context.Context, manager ctrl.Manager, host *owned.Host, namespace string) (*hostNetwork, error) {
	n := &hostNetwork{
		host: host, namespace: namespace, changed: make(chan event.GenericEvent, 1),
		ports: hostPorts{host.Live, lru.New(maxNamedServices)}, tenantPods: ondemand.New(ctx, manager, onlyNamedPorts),
	}
	n.known.Store(&platform.Network{})
	return n, n.look(ctx)
}

func (n *hostNetwork) view(ctx context.Context) networkView {
	probe, _ := netprobe.Read(ctx, n.host, n.namespace) // Without it, new tenants and new pods wait.
	return networkView{*n.known.Load(), probe, n.ports, n.tenantPods}
}

// watch has the NestedClusters' controller follow all that a view and a fence depend on.
func (n *hostNetwork) watch(controller *builder.Builder, all handler.EventHandler) {
	rangesOf := func(node client.Object) []netip.Prefix { return platform.NodeRanges(node.(*corev1.Node)) }
	publicAddressesChange := predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool { return len(rangesOf(e.Object)) > 0 },
		UpdateFunc: func(e event.UpdateEvent) bool { return !slices.Equal(rangesOf(e.ObjectOld), rangesOf(e.ObjectNew)) },
		DeleteFunc: func(e event.DeleteEvent) bool { return len(rangesOf(e.Object)) > 0 },
	}
	controller.WatchesRawSource(source.Channel(n.changed, all)).
		Watches(&corev1.Node{}, all, builder.WithPredicates(publicAddressesChange)).
		Watches(&corev1.ConfigMap{}, all, netprobe.Changes(n.namespace)).
		WatchesRawSource(n.tenantPods.Source(ifPortsAreNamed(clusters.Enqueue(n.host, infrav1.NestedClusterKind))))
}

func (n *hostNetwork) look(ctx context.Context) error {
	nameservers, err := tenant.HostNameservers()
	if err != nil {
		return err
	}
	var (
		found                                = *n.known.Load()
		dnsErr, balancersErr, apiErr, podErr error
	)
	found.DNS, dnsErr = platform.FindDNS(ctx, n.host.Live, nameservers)
	found.Balancers, balancersErr = platform.FindBalancers(ctx, n.host.Live)
	found.APIService, apiErr = platform.FindAPIService(ctx, n.host.Live)
	listsPods := len(found.PodRanges) > 0 || time.Since(n.podsListed) > recheckPrivatePods
	if listsPods {
		var ranges []netip.Prefix
		ranges, podErr = platform.FindPodRanges(ctx, n.host.Live)
		// A block without pods stays closed, since the next pod may get an address in it.
		found.PodRanges = platform.Public(append(ranges, found.PodRanges...)...)
	}
	if err := errors.Join(dnsErr, balancersErr, apiErr, podErr); err != nil {
		return err
	}
	if listsPods {
		n.podsListed = time.Now()
	}
	if !reflect.DeepEqual(n.known.Swap(&found), &found) {
		select {
		case n.changed <- event.GenericEvent{Object: &corev1.Service{}}:
		default: // One is on its way.
		}
	}
	return nil
}

// Start keeps looking. What was last known stays in use while the host does not answer.
func (n *hostNetwork) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := n.look(ctx); err != nil {
			log.FromContext(ctx).Error(err, "Cannot check the host's network; will retry")
		}
	}, recheckHostNetwork)
	return nil
}
