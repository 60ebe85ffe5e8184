package syncer

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	"nestling.example/nestling/tenant/backends"
)

type ingress = *networkingv1.Ingress

// ingresses has the host's controller serve the tenant's Ingresses.
type ingresses struct {
	*kinds.Shared
	kind     *kinds.Kind[ingress]
	classes  objects.View[*networkingv1.IngressClass]
	services objects.View[*corev1.Service]
}

func startIngresses(
	shared *kinds.Shared, core kinds.Core, tenantCache informers.SharedInformerFactory, host kubernetes.Interface,
) *ingresses {
	cached := tenantCache.Networking().V1()
	kind := kinds.New(shared, shared.TenantClient.NetworkingV1().Ingresses, host.NetworkingV1().Ingresses, kinds.Options[ingress]{
		Name: "Ingress", Informer: cached.Ingresses().Informer(), Usage: translate.CopyUsage[ingress],
	})
	i := &ingresses{shared, kind, objects.ViewOf[*networkingv1.IngressClass](cached.IngressClasses().Informer()), core.Services.InTenant}
	changed := copier.Start(shared, copier.Rules[ingress]{
		Queue: "ingresses", Kind: kind, Translate: i.copyOf, PassUp: i.passUpAddress,
		Same: func(wanted, host ingress) bool {
			return equality.Semantic.DeepEqual(wanted.Spec, host.Spec) && maps.Equal(wanted.Annotations, host.Annotations)
		},
	})
	i.classes.OnChange(func(*networkingv1.IngressClass) {
		for _, source := range kind.InTenant.All() {
			changed.AddObject(source)
		}
	})
	i.services.OnChange(func(service *corev1.Service) {
		isChanged := func(backend networkingv1.IngressServiceBackend) bool { return backend.Name == service.Name }
		for _, source := range kind.InTenant.In(service.Namespace) {
			if slices.ContainsFunc(backends.OfIngress(source), isChanged) {
				changed.AddObject(source)
			}
		}
	})
	unserved := shared.Queues.New("ingress-addresses", 1, i.dropAddress)
	kind.OnSource(func(source metav1.Object) {
		// A controller in the tenant may serve a class that has no IngressClass, and write the address itself.
		if i.unknownClass(source.(ingress)) == "" {
			unserved.AddObject(source)
		}
	})
	kind.OnHost.OnChange(func(hostNS *hostcache.Namespace, host ingress) { unserved.Add(hostNS.Key(host.Name)) })
	return i
}

// dropAddress takes the address from a refused Ingress that the host no longer serves.
func (i *ingresses) dropAddress(ctx context.Context, name queue.Key) error {
	source := i.kind.InTenant.Get(name.Namespace, name.Name)
	if source == nil || i.HostNamespaces.Get(name.Namespace) == nil || i.kind.CopyOf(source) != nil || i.refusal(source) == nil {
		return nil
	}
	return i.passUpAddress(ctx, source, &networkingv1.Ingress{})
}

func (i *ingresses) refusal(source ingress) error {
	return i.judge(source, i.kind.CopyOf(source)).Refusal
}

func (i *ingresses) copyOf(_ *hostcache.Namespace, source, host ingress) (ingress, error) {
	verdict := i.judge(source, host)
	switch {
	case verdict.Copy != nil:
		i.WarnOfDropped(source, verdict.Copy, i.Limits.Source+" allows only those in its limits.ingressAnnotations")
	case verdict.Withdrawn: // Once the copy is gone, the refusal is reported.
	case verdict.Refusal != nil:
		return nil, syncerror.Refused(verdict.Refusal)
	}
	return verdict.Copy, nil
}

// judge gives neither a copy nor a refusal to an Ingress that a controller in the tenant serves.
func (i *ingresses) judge(source, host ingress) translate.IngressVerdict {
	if class := i.classes.Get("", translate.IngressClass(source)); class != nil && !mirror.IsShown(class) {
		return translate.IngressVerdict{}
	}
	service := func(name string) *corev1.Service { return i.services.Get(source.Namespace, name) }
	return i.JudgeIngress(translate.IngressSource{Ingress: source, UnknownClass: i.unknownClass(source), Service: service}, host)
}

func (i *ingresses) unknownClass(source ingress) string {
	if class := translate.IngressClass(source); class != i.Limits.IngressClassName && i.classes.Get("", class) == nil {
		return class
	}
	return ""
}

// CheckIngress says why the host is not going to serve an Ingress, if that is so.
func (s *Syncer) CheckIngress(source *networkingv1.Ingress) error { return s.ingresses.refusal(source) }

func (i *ingresses) passUpAddress(ctx context.Context, source, host ingress) error {
	if equality.Semantic.DeepEqual(source.Status, host.Status) {
		return nil
	}
	updated := source.DeepCopy()
	updated.Status = host.Status
	_, err := i.TenantClient.NetworkingV1().Ingresses(source.Namespace).UpdateStatus(ctx, updated, metav1.UpdateOptions{})
	return err
}
