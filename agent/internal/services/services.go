// Package services gives the tenant's Services the addresses and node ports of their copies on the host.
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

// Controller gives each of the tenant's Services a host Service with the same addresses. Reserve has the host
// allocate them during admission, and the syncs change and release them.
type Controller struct {
	shared     *kinds.Shared
	services   *kinds.Kind[*corev1.Service]
	slices     objects.View[*discoveryv1.EndpointSlice]
	namespaces *namespaces.Controller
	queue      *queue.Queue
}

// New returns a controller that syncs once the queues run.
func New(
	shared *kinds.Shared, services *kinds.Kind[*corev1.Service], tenantCache informers.SharedInformerFactory,
	granted *namespaces.Controller,
) *Controller {
	c := &Controller{shared: shared, services: services, namespaces: granted}
	c.queue = c.shared.Queues.New("services", 4, c.sync)
	c.slices = objects.ViewOf[*discoveryv1.EndpointSlice](tenantCache.Discovery().V1().EndpointSlices().Informer())
	c.slices.OnDelete(func(slice *discoveryv1.EndpointSlice) {
		c.queue.Add(queue.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]})
	})
	services.OnSource(c.queue.AddObject)
	services.OnHost.OnChange(func(hostNS *hostcache.Namespace, host *corev1.Service) { c.queue.Add(hostNS.Key(host.Name)) })
	c.shared.HostNamespaces.OnOpen(func(hostNS *hostcache.Namespace) {
		if hostNS.Name == DNSService.Namespace {
			c.queue.Add(DNSService)
		}
	})
	return c
}

// ReviewAll syncs every Service, also where no host namespace opens.
func (c *Controller) ReviewAll() {
	for _, source := range c.services.InTenant.All() {
		c.queue.AddObject(source)
	}
}

func (c *Controller) sync(ctx context.Context, name queue.Key) error {
	source, hostNS := c.services.InTenant.Get(name.Namespace, name.Name), c.shared.HostNamespaces.Get(name.Namespace)
	if name == APIService {
		return c.correctAPIService(ctx, source)
	}
	if hostNS == nil {
		return nil
	}
	if source != nil || name == DNSService {
		if err := c.services.OnHost.Watch(ctx, hostNS); err != nil {
			return err
		}
	}
	host := c.services.OnHost.Get(hostNS, name.Name)
	switch {
	case host != nil && tenant.IsOperators(host) && source == nil:
		return nil
	case host != nil && tenant.IsOperators(host):
		return c.report(ctx, source, source.Status.LoadBalancer, syncerror.NameTaken("Service", name.Name))
	case host != nil && c.shared.Settings().ID.Owns(host) && (source == nil || !c.mayStandFor(host, source)):
		return c.release(ctx, hostNS, host)
	case source == nil && host == nil && name == DNSService:
		return c.reserveDNS(ctx, hostNS)
	case source == nil:
		return nil
	case source.Annotations[formerSpecAnnotation] != "" && c.shared.PredatesRestore(source):
		return c.takeNewAddress(ctx, source)
	case host != nil && !c.shared.Settings().ID.Owns(host):
		return c.report(ctx, source, source.Status.LoadBalancer, syncerror.NameTaken("Service", name.Name))
	}
	var balancer corev1.LoadBalancerStatus
	if translate.HasOwnBalancer(source.Spec) {
		balancer = source.Status.LoadBalancer
	} else if host != nil && source.Spec.Type == corev1.ServiceTypeLoadBalancer {
		balancer = host.Status.LoadBalancer
	}
	return c.report(ctx, source, balancer, c.write(ctx, hostNS, source, host))
}

// correctAPIService replaces a default/kubernetes that the API server made before admission could give it the real
// address. The API server would make it again only at its next look, and for ten seconds the name would not resolve.
func (c *Controller) correctAPIService(ctx context.Context, source *corev1.Service) error {
	if source == nil || source.Spec.ClusterIP == c.shared.Settings().APIServerIP {
		return nil
	}
	if err := objects.Remove(ctx, c.services.TenantAPI(source.Namespace), source, nil); err != nil {
		return err
	}
	corrected := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: source.Namespace, Name: source.Name, Labels: source.Labels}}
	corrected.Spec = source.Spec
	corrected.Spec.ClusterIP, corrected.Spec.ClusterIPs = c.shared.Settings().APIServerIP, []string{c.shared.Settings().APIServerIP}
	_, err := c.services.TenantAPI(source.Namespace).Create(ctx, corrected, metav1.CreateOptions{})
	return client.IgnoreAlreadyExists(err)
}

func isReservation(host *corev1.Service) bool { return tenant.SourceUID(host) == "" }

// isReusable also holds for the DNS Service, which keeps its address because running pods cannot learn another.
func isReusable(hostNS *hostcache.Namespace, host *corev1.Service) bool {
	return isReservation(host) || hostNS.Key(host.Name) == DNSService
}

func (c *Controller) mayStandFor(host, source *corev1.Service) bool {
	return c.shared.StandsFor(host, source) || host.Spec.ClusterIP == source.Spec.ClusterIP && !translate.IsHold(host.Name)
}

func (c *Controller) release(ctx context.Context, hostNS *hostcache.Namespace, host *corev1.Service) error {
	name := hostNS.Key(host.Name)
	if name == DNSService && c.services.InTenant.Get(name.Namespace, name.Name) == nil {
		return nil
	}
	left := reservationLifetime - time.Since(host.CreationTimestamp.Time)
	if left > 0 && (isReservation(host) || translate.IsHold(host.Name)) {
		c.queue.AddAfter(name, left)
		return nil
	}
	if translate.IsHold(host.Name) {
		return objects.Remove(ctx, c.services.HostAPI(hostNS), host, nil)
	}
	// The cache may not show the Service for which this was reserved.
	source, err := c.services.TenantAPI(hostNS.Name).Get(ctx, host.Name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil || err == nil && c.mayStandFor(host, source) || host.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	return objects.Remove(ctx, c.services.HostAPI(hostNS), host, nil)
}

func (c *Controller) write(ctx context.Context, hostNS *hostcache.Namespace, source, host *corev1.Service) error {
	wanted, err := c.shared.Settings().Service(source)
	if err != nil {
		return syncerror.Refused(err)
	}
	if c.hasLostItsSlices(source) {
		wanted.Spec.Selector = nil
	}
	// A load balancer is taken away rather than left open to more callers than it asks for.
	if refusal := c.checkBalancer(source, wanted, host); refusal != nil {
		c.shared.Settings().WithholdBalancer(&wanted.Spec)
		return errors.Join(syncerror.Refused(refusal), c.send(ctx, hostNS, source, wanted, host))
	}
	if wanted.Spec.Type == corev1.ServiceTypeLoadBalancer {
		c.shared.WarnOfDropped(source, wanted, c.shared.Settings().Limits.Source+" allows only those in its limits.serviceAnnotations")
	}
	return c.send(ctx, hostNS, source, wanted, host)
}

// checkBalancer refuses a load balancer that would lack a restriction.
func (c *Controller) checkBalancer(source, wanted, host *corev1.Service) error {
	if source.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return nil
	}
	passed := wanted.ObjectMeta
	if host != nil {
		passed = *host.ObjectMeta.DeepCopy()
		translate.PassAnnotations(&passed, source.Annotations, c.shared.Settings().Limits.ServiceAnnotations)
	}
	// Admission refuses all that may restrict. For what it has not seen, only a certain case is worth a running balancer's address.
	refusal := c.shared.Settings().DroppedFromBalancer(translate.WithCertainRestrictions(source), passed.Annotations)
	if refusal == nil && (host == nil || host.Spec.Type != corev1.ServiceTypeLoadBalancer) {
		return c.shared.Settings().DroppedFromBalancer(source, passed.Annotations)
	}
	return refusal
}

// hasLostItsSlices reports whether a Service that a finalizer holds leads nowhere. Kubernetes makes it no new EndpointSlice.
func (c *Controller) hasLostItsSlices(source *corev1.Service) bool {
	isSelected := func(slice *discoveryv1.EndpointSlice) bool {
		return slice.Labels[discoveryv1.LabelServiceName] == source.Name && slice.Labels[discoveryv1.LabelManagedBy] == SelectorController
	}
	return source.DeletionTimestamp != nil && !slices.ContainsFunc(c.slices.In(source.Namespace), isSelected)
}

func (c *Controller) send(ctx context.Context, hostNS *hostcache.Namespace, source, wanted, host *corev1.Service) error {
	for _, hold := range c.services.OnHost.Named(hostNS, translate.IsHold) {
		if c.shared.StandsFor(hold, source) && translate.Holds(hold.Spec, wanted.Spec) {
			if err := objects.Remove(ctx, c.services.HostAPI(hostNS), hold, nil); err != nil {
				return err
			}
			c.services.Uncount(hold) // Its node ports must not count twice.
		}
	}
	if host == nil {
		// Admission has most likely just made it, and the cache is behind.
		if _, err := c.services.HostAPI(hostNS).Get(ctx, source.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		_, err := c.create(ctx, hostNS, wanted)
		if apierrors.IsInvalid(err) && c.shared.PredatesRestore(source) && translate.IsAddressRefusal(err) {
			return c.giveUpAddress(ctx, source)
		}
		return c.shared.HostRefusal(err)
	}
	updated := host.DeepCopy()
	updated.Spec = translate.OnHost(wanted.Spec, host.Spec)
	c.shared.Settings().ID.Mark(&updated.ObjectMeta, source.Name, source.UID)
	translate.PassAnnotations(&updated.ObjectMeta, source.Annotations, c.shared.Settings().Limits.ServiceAnnotations)
	if equality.Semantic.DeepEqual(updated, host) {
		return nil
	}
	_, err := c.services.HostAPI(hostNS).Update(ctx, updated, metav1.UpdateOptions{})
	return c.shared.HostRefusal(err)
}

// report passes up the load balancer's address, and shows a SyncError as a condition. It returns err.
func (c *Controller) report(ctx context.Context, source *corev1.Service, balancer corev1.LoadBalancerStatus, err error) error {
	updated := source.DeepCopy()
	updated.Status.LoadBalancer = balancer
	if problem, ok := errors.AsType[*syncerror.SyncError](err); ok {
		meta.SetStatusCondition(&updated.Status.Conditions, metav1.Condition{
			Type: string(translate.SyncedCondition), Status: metav1.ConditionFalse, Reason: problem.Reason, Message: problem.Message,
		})
	} else if err == nil {
		meta.RemoveStatusCondition(&updated.Status.Conditions, string(translate.SyncedCondition))
	}
	if equality.Semantic.DeepEqual(updated.Status, source.Status) {
		return err
	}
	if _, err := c.shared.TenantClient.CoreV1().Services(source.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{}); err != nil {
		return err
	}
	return c.shared.Warn(source, err)
}
