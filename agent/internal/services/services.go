// Package services gives the tenant's Services the addresses and node ports of their copies on the host. Admission has
// the host allocate them, and the controller changes and releases them.
package services

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// A reservation that no Service has taken by now belongs to a request that failed after admission.
const reservationLifetime = 30 * time.Second

// SelectorController makes the EndpointSlices of a Service with a selector, in the tenant and on the host.
const SelectorController = "endpointslice-controller.k8s.io"

// The Services that every cluster has.
var (
	APIService = queue.Key{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}
	DNSService = queue.Key{Namespace: metav1.NamespaceSystem, Name: "kube-dns"}
)

// Controller gives each of the tenant's Services a host Service with the same addresses.
type Controller struct {
	shared     *kinds.Shared
	kind       *kinds.Kind[*corev1.Service]
	tenant     tenantSide
	host       hostSide
	namespaces *namespaces.Controller
	queue      *queue.Queue
}

type tenantSide struct {
	services objects.View[*corev1.Service]
	pods     objects.View[*corev1.Pod]
	slices   objects.View[*discoveryv1.EndpointSlice]
	api      func(namespace string) typedcorev1.ServiceInterface
}

type hostSide struct {
	id         tenant.ID
	namespaces *hostcache.Namespaces
	services   *hostcache.Cache[*corev1.Service]
	api        func(*hostcache.Namespace) objects.API[*corev1.Service]
}

// New returns a controller that syncs once the queues run.
func New(
	shared *kinds.Shared, core kinds.Core, tenantCache informers.SharedInformerFactory, granted *namespaces.Controller,
) *Controller {
	kind := core.Services
	endpointSlices := objects.ViewOf[*discoveryv1.EndpointSlice](tenantCache.Discovery().V1().EndpointSlices().Informer())
	c := &Controller{
		shared: shared, kind: kind, namespaces: granted,
		tenant: tenantSide{kind.InTenant, core.Pods.InTenant, endpointSlices, shared.TenantClient.CoreV1().Services},
		host:   hostSide{shared.Settings().ID, shared.HostNamespaces, kind.OnHost, kind.HostAPI},
	}
	c.queue = shared.Queues.New("services", 4, c.sync)
	kind.OnSource(c.queue.AddObject)
	c.tenant.slices.OnDelete(func(slice *discoveryv1.EndpointSlice) {
		c.queue.Add(queue.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]})
	})
	c.tenant.pods.OnChange(func(pod *corev1.Pod) {
		if pod.Namespace == DNSService.Namespace {
			c.queue.Add(DNSService)
		}
	})
	c.host.services.OnChange(func(hostNS *hostcache.Namespace, host *corev1.Service) { c.queue.Add(hostNS.Key(host.Name)) })
	c.host.namespaces.OnOpen(func(hostNS *hostcache.Namespace) {
		if hostNS.Name == DNSService.Namespace {
			c.queue.Add(DNSService)
		}
	})
	return c
}

// EnqueueAll syncs every Service, also where no host namespace opens.
func (c *Controller) EnqueueAll() { queue.AddAll(c.queue, c.tenant.services.All()) }

func (c *Controller) sync(ctx context.Context, name queue.Key) error {
	t, source, hostNS := c.shared.Settings(), c.tenant.services.Get(name.Namespace, name.Name), c.host.namespaces.Get(name.Namespace)
	if name == APIService {
		return c.correctAPIService(ctx, source, t.APIServerIP)
	}
	if hostNS == nil {
		return nil
	}
	if source != nil || name == DNSService {
		if err := c.host.services.Watch(ctx, hostNS); err != nil {
			return err
		}
	}
	host := c.host.services.Get(hostNS, name.Name)
	switch decide(t, name, source, host) {
	case reportTaken:
		return c.report(ctx, source, source.Status.LoadBalancer, syncerror.NameTaken("Service", name.Name))
	case release:
		return c.release(ctx, hostNS, host)
	case reserveDNS:
		return c.reserveDNS(ctx, t, hostNS)
	case readdress:
		return c.takeNewAddress(ctx, source)
	case write:
		return c.report(ctx, source, balancerStatus(source, host), c.write(ctx, t, hostNS, source, host))
	}
	return nil
}

// correctAPIService replaces a default/kubernetes that the API server made before admission could give it the real
// address. The API server would make it again only at its next look, and for ten seconds the name would not resolve.
func (c *Controller) correctAPIService(ctx context.Context, source *corev1.Service, address string) error {
	if source == nil || source.Spec.ClusterIP == address {
		return nil
	}
	if err := objects.Remove(ctx, c.tenant.api(source.Namespace), source, nil); err != nil {
		return err
	}
	corrected := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name, Labels: source.Labels}}
	corrected.Spec = source.Spec
	corrected.Spec.ClusterIP, corrected.Spec.ClusterIPs = address, []string{address}
	_, err := c.tenant.api(source.Namespace).Create(ctx, corrected, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

func (c *Controller) release(ctx context.Context, hostNS *hostcache.Namespace, host *corev1.Service) error {
	name, isHold := hostNS.Key(host.Name), translate.IsHold(host.Name)
	// The DNS Service may have been deleted since the decision.
	if name == DNSService && c.tenant.services.Get(name.Namespace, name.Name) == nil {
		return nil
	}
	if left := reservationLifetime - c.shared.Clock.Since(host.CreationTimestamp.Time); left > 0 && (isReservation(host) || isHold) {
		c.queue.AddAfter(name, left)
		return nil
	}
	if !isHold {
		// The cache may not show the Service for which this was reserved.
		source, err := c.tenant.api(hostNS.Name).Get(ctx, host.Name, metav1.GetOptions{})
		if client.IgnoreNotFound(err) != nil || err == nil && mayStandFor(host, source) || host.DeletionTimestamp != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return objects.Remove(ctx, c.host.api(hostNS), host, nil)
}

func (c *Controller) write(ctx context.Context, t translate.Tenant, hostNS *hostcache.Namespace, source, host *corev1.Service) error {
	wanted, err := hostService(t, source)
	if err != nil {
		return syncerror.Refused(err)
	}
	if c.hasLostItsSlices(source) {
		wanted.Spec.Selector = nil
	}
	// The kubelet reports a DNS server as ready up to two seconds after it answers, and every pod that starts beside it waits for that.
	if hostNS.Key(source.Name) == DNSService && !selectsReadyPod(source, c.tenant.pods.In(source.Namespace)) {
		wanted.Spec.PublishNotReadyAddresses = true
	}
	// A load balancer is taken away rather than left open to more callers than it asks for.
	if refusal := checkBalancer(t, source, wanted, host); refusal != nil {
		withholdBalancer(&wanted.Spec, t.Limits.ServiceTypes)
		return errors.Join(syncerror.Refused(refusal), c.send(ctx, t, hostNS, source, wanted, host))
	}
	if wanted.Spec.Type == corev1.ServiceTypeLoadBalancer {
		c.shared.WarnOfDropped(source, wanted, t.Limits.Source+" allows only those in its limits.serviceAnnotations")
	}
	return c.send(ctx, t, hostNS, source, wanted, host)
}

// hasLostItsSlices reports whether a Service that a finalizer holds leads nowhere. Kubernetes makes it no new EndpointSlice.
func (c *Controller) hasLostItsSlices(source *corev1.Service) bool {
	isSelected := func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Labels[discoveryv1.LabelServiceName] == source.Name && slice.Labels[discoveryv1.LabelManagedBy] == SelectorController
	}
	return source.DeletionTimestamp != nil && !slices.ContainsFunc(c.tenant.slices.In(source.Namespace), isSelected)
}

func (c *Controller) send(
	ctx context.Context, t translate.Tenant, hostNS *hostcache.Namespace, source, wanted, host *corev1.Service,
) error {
	for _, hold := range c.host.services.Named(hostNS, translate.IsHold) {
		if c.shared.StandsFor(hold, source) && holds(hold.Spec, wanted.Spec) {
			if err := objects.Remove(ctx, c.host.api(hostNS), hold, nil); err != nil {
				return err
			}
			c.kind.Uncount(hold) // Its node ports must not count twice.
		}
	}
	if host == nil {
		// Admission has most likely just made it, and the cache is behind.
		if _, err := c.host.api(hostNS).Get(ctx, source.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		_, err := c.create(ctx, hostNS, wanted)
		if isAddressRefusal(err) && c.shared.PredatesRestore(source) {
			return c.giveUpAddress(ctx, source)
		}
		return c.shared.HostRefusal(err)
	}
	updated := host.DeepCopy()
	updated.Spec = updatedSpec(wanted.Spec, host.Spec)
	t.ID.Mark(&updated.ObjectMeta, source.Name, source.UID)
	translate.PassAnnotations(&updated.ObjectMeta, source.Annotations, t.Limits.ServiceAnnotations)
	if equality.Semantic.DeepEqual(updated, host) {
		return nil
	}
	_, err := c.host.api(hostNS).Update(ctx, updated, metav1.UpdateOptions{})
	return c.shared.HostRefusal(err)
}

// report passes up the load balancer's address, and shows a SyncError as a condition and, if that is new, as an Event.
// It returns the problem.
func (c *Controller) report(ctx context.Context, source *corev1.Service, balancer corev1.LoadBalancerStatus, problem error) error {
	stored, err := objects.SetStatus(ctx, c.tenant.api(source.Namespace), source, func(changed *corev1.Service) {
		changed.Status.LoadBalancer = balancer
		if shown, ok := errors.AsType[*syncerror.SyncError](problem); ok {
			meta.SetStatusCondition(&changed.Status.Conditions, metav1.Condition{
				Type: string(translate.SyncedCondition), Status: metav1.ConditionFalse, Reason: shown.Reason, Message: shown.Message,
				LastTransitionTime: metav1.NewTime(c.shared.Clock.Now()),
			})
		} else if problem == nil {
			meta.RemoveStatusCondition(&changed.Status.Conditions, string(translate.SyncedCondition))
		}
	})
	if err != nil {
		return err
	}
	if stored == source {
		return problem
	}
	return c.shared.Warn(source, problem)
}
