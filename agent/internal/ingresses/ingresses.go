// Package ingresses has the host's controller serve the tenant's Ingresses, with their certificates.
package ingresses

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/mirror"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/syncerror"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
	"nestling.example/nestling/tenant/backends"
)

type ingress = *networkingv1.Ingress

// Controller has the copier's rules for Ingresses.
type Controller struct {
	shared   *kinds.Shared
	kind     *kinds.Kind[ingress]
	classes  objects.View[*networkingv1.IngressClass]
	services objects.View[*corev1.Service]
}

// Start syncs Ingresses and their certificates once the queues run.
func Start(shared *kinds.Shared, core kinds.Core, tenantCache informers.SharedInformerFactory, host kubernetes.Interface) *Controller {
	cached := tenantCache.Networking().V1()
	kind := kinds.New(shared, shared.TenantClient.NetworkingV1().Ingresses, host.NetworkingV1().Ingresses, kinds.Options[ingress]{
		Name: "Ingress", Informer: cached.Ingresses().Informer(), Usage: translate.CopyUsage[ingress],
	})
	c := &Controller{shared, kind, objects.ViewOf[*networkingv1.IngressClass](cached.IngressClasses().Informer()), core.Services.InTenant}
	changed := copier.Start(shared, copier.Rules[ingress]{
		Queue: "ingresses", Kind: kind, Translate: c.translate, PassUp: c.passUp,
		Same: func(wanted, host ingress) bool {
			return equality.Semantic.DeepEqual(wanted.Spec, host.Spec) && maps.Equal(wanted.Annotations, host.Annotations)
		},
	})
	c.classes.OnChange(func(*networkingv1.IngressClass) { queue.AddAll(changed, kind.InTenant.All()) })
	c.services.OnChange(func(service *corev1.Service) {
		isChanged := func(backend networkingv1.IngressServiceBackend) bool { return backend.Name == service.Name }
		for _, source := range kind.InTenant.In(service.Namespace) {
			if slices.ContainsFunc(backends.OfIngress(source), isChanged) {
				changed.AddObject(source)
			}
		}
	})
	startCertificates(shared, core.Secrets, kind.OnHost)
	return c
}

// Copies returns the cache of the host's Ingresses.
func (c *Controller) Copies() *hostcache.Cache[*networkingv1.Ingress] { return c.kind.OnHost }

// Check says why the host is not going to serve an Ingress, if that is so.
func (c *Controller) Check(source *networkingv1.Ingress) error {
	return c.judge(c.shared.Settings(), source, c.kind.CopyOf(source)).refusal
}

func (c *Controller) translate(pair copier.Pair[ingress]) (ingress, error) {
	judged := c.judge(pair.Settings, pair.Source, pair.Copy)
	switch {
	case judged.wanted != nil:
		why := pair.Settings.Limits.Source + " allows only those in its limits.ingressAnnotations"
		c.shared.WarnOfDropped(pair.Source, judged.wanted, why)
	case judged.isWithdrawn:
		return nil, copier.Withdrawn(syncerror.Refused(judged.refusal))
	case judged.refusal != nil:
		return nil, syncerror.Refused(judged.refusal)
	}
	return judged.wanted, nil
}

// judge gives neither a copy nor a refusal to an Ingress that a controller in the tenant serves.
func (c *Controller) judge(settings translate.Tenant, source, host ingress) verdict {
	if class := c.classes.Get("", classOf(source)); class != nil && !mirror.IsShown(class) {
		return verdict{}
	}
	service := func(name string) *corev1.Service { return c.services.Get(source.Namespace, name) }
	return judge(settings, request{source, c.unknownClass(settings.Limits, source), service}, host)
}

func (c *Controller) unknownClass(limits tenant.Limits, source ingress) string {
	if class := classOf(source); class != limits.IngressClassName && c.classes.Get("", class) == nil {
		return class
	}
	return ""
}

// passUp shows the copy's address, and takes the address from a refused Ingress that the host does not serve.
func (c *Controller) passUp(ctx context.Context, pair copier.Pair[ingress], _ error) error {
	// A controller in the tenant may serve a class that has no IngressClass, and write the address itself.
	isHostsAddress := pair.CopyWent || c.unknownClass(pair.Settings.Limits, pair.Source) == ""
	inTenant := c.shared.TenantClient.NetworkingV1().Ingresses(pair.Source.Namespace)
	_, err := objects.SetStatus(ctx, inTenant, pair.Source, func(source ingress) {
		if pair.IsCurrent {
			source.Status = pair.Copy.Status
		} else if pair.Copy == nil && pair.Refusal != nil && isHostsAddress {
			source.Status = networkingv1.IngressStatus{}
		}
	})
	return err
}
