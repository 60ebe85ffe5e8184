// Package hostnet follows the parts of the host's network that are in no cache: its DNS, its load balancers, the addresses of its
// pods, and the numbers of its Services' named ports.
package hostnet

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
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/platform"
	"nestling.example/nestling/tenant"
)

const (
	// Interval is the time between two looks at the host.
	Interval = time.Minute
	// To list all pods is costly, so that is seldom done on a host whose pods have only private addresses.
	privatePodsInterval = 15 * time.Minute
)

// Watcher has what was last seen of the host's network.
type Watcher struct {
	host       *owned.Host
	known      atomic.Pointer[platform.Network]
	changed    chan event.GenericEvent
	podsListed time.Time
	// backends has the seenPods of each namespace and selector.
	backends *lru.Cache
}

// New returns a watcher that has had its first look.
func New(ctx context.Context, host *owned.Host) (*Watcher, error) {
	w := &Watcher{host: host, changed: make(chan event.GenericEvent, 1), backends: lru.New(maxNamedServices)}
	w.known.Store(&platform.Network{})
	return w, w.look(ctx)
}

// Known returns what was last seen.
func (w *Watcher) Known() platform.Network { return *w.known.Load() }

// Watch has a controller follow the network, and the nodes' public addresses.
func (w *Watcher) Watch(controller *builder.Builder, enqueue handler.EventHandler) {
	rangesOf := func(node client.Object) []netip.Prefix { return platform.NodeRanges(node.(*corev1.Node)) }
	publicAddressesChange := predicate.Funcs{
		CreateFunc: func(e event.CreateEvent) bool { return len(rangesOf(e.Object)) > 0 },
		UpdateFunc: func(e event.UpdateEvent) bool { return !slices.Equal(rangesOf(e.ObjectOld), rangesOf(e.ObjectNew)) },
		DeleteFunc: func(e event.DeleteEvent) bool { return len(rangesOf(e.Object)) > 0 },
	}
	controller.WatchesRawSource(source.Channel(w.changed, enqueue))
	controller.Watches(&corev1.Node{}, enqueue, builder.WithPredicates(publicAddressesChange))
}

// Start keeps looking. What was last seen stays in use while the host does not answer.
func (w *Watcher) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := w.look(ctx); err != nil {
			log.FromContext(ctx).Error(err, "Cannot check the host's network; will retry")
		}
	}, Interval)
	return nil
}

func (w *Watcher) look(ctx context.Context) error {
	// Every pod's queries go where the manager's own do.
	nameservers, err := tenant.HostNameservers()
	if err != nil {
		return err
	}
	var (
		found                                = w.Known()
		dnsErr, balancersErr, apiErr, podErr error
	)
	found.DNS, dnsErr = platform.FindDNS(ctx, w.host.Live, nameservers)
	found.Balancers, balancersErr = platform.FindBalancers(ctx, w.host.Live)
	found.APIService, apiErr = platform.FindAPIService(ctx, w.host.Live)
	listsPods := len(found.PodRanges) > 0 || w.host.Clock.Since(w.podsListed) > privatePodsInterval
	if listsPods {
		var ranges []netip.Prefix
		ranges, podErr = platform.FindPodRanges(ctx, w.host.Live)
		// A block without pods stays closed, since the next pod may get an address in it.
		found.PodRanges = platform.Public(append(ranges, found.PodRanges...)...)
	}
	if err := errors.Join(dnsErr, balancersErr, apiErr, podErr); err != nil {
		return err
	}
	if listsPods {
		w.podsListed = w.host.Clock.Now()
	}
	before := w.known.Swap(&found)
	if !reflect.DeepEqual(before, &found) {
		select {
		case w.changed <- event.GenericEvent{Object: &corev1.Service{}}:
		default: // An event is queued already.
		}
	}
	return nil
}
