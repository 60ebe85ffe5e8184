// Package webhooks gets a tenant going again whose webhook on pods is served by its own pods. Those end with a move
// or a restore as a new cluster, and the webhook would refuse their replacements.
package webhooks

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"

	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/services"
	"nestling.example/nestling/agent/internal/translate"
)

// Controller adds and removes the exemptions.
type Controller struct {
	shared     *kinds.Shared
	pods       *kinds.Kind[*corev1.Pod]
	services   objects.View[*corev1.Service]
	mutating   objects.View[*admissionv1.MutatingWebhookConfiguration]
	validating objects.View[*admissionv1.ValidatingWebhookConfiguration]
	mutex      sync.Mutex
	exempting  atomic.Bool
}

// Start returns a controller that syncs once the queues run.
func Start(shared *kinds.Shared, core kinds.Core, tenantCache informers.SharedInformerFactory) *Controller {
	w, cached := &Controller{shared: shared, pods: core.Pods, services: core.Services.InTenant}, tenantCache.Admissionregistration().V1()
	w.mutating = objects.ViewOf[*admissionv1.MutatingWebhookConfiguration](cached.MutatingWebhookConfigurations().Informer())
	w.validating = objects.ViewOf[*admissionv1.ValidatingWebhookConfiguration](cached.ValidatingWebhookConfigurations().Informer())
	changed := shared.Queues.New("webhooks", 1, func(ctx context.Context, _ queue.Key) error { return w.Sync(ctx, nil) })
	w.mutating.OnChange(func(*admissionv1.MutatingWebhookConfiguration) { changed.Add(queue.Key{}) })
	w.validating.OnChange(func(*admissionv1.ValidatingWebhookConfiguration) { changed.Add(queue.Key{}) })
	w.pods.InTenant.OnChange(func(*corev1.Pod) {
		if w.exempting.Load() {
			changed.Add(queue.Key{})
		}
	})
	return w
}

func (w *Controller) all() (all []webhook) {
	inTenant := w.shared.TenantClient.AdmissionregistrationV1()
	for _, stored := range w.mutating.All() {
		changed := stored.DeepCopy()
		save := func(ctx context.Context) error {
			return objects.Patch(ctx, inTenant.MutatingWebhookConfigurations(), stored, changed)
		}
		for i, hook := range changed.Webhooks {
			conditions := &changed.Webhooks[i].MatchConditions
			all = append(all, webhook{hook.ClientConfig.Service, hook.Rules, hook.FailurePolicy, conditions, save})
		}
	}
	for _, stored := range w.validating.All() {
		changed := stored.DeepCopy()
		save := func(ctx context.Context) error {
			return objects.Patch(ctx, inTenant.ValidatingWebhookConfigurations(), stored, changed)
		}
		for i, hook := range changed.Webhooks {
			conditions := &changed.Webhooks[i].MatchConditions
			all = append(all, webhook{hook.ClientConfig.Service, hook.Rules, hook.FailurePolicy, conditions, save})
		}
	}
	return all
}

// Sync exempts the pods of DNS and of the webhooks that are down from those webhooks, until each has a ready pod.
// lost, if set, is a pod that is about to be reported as ended by a restore or a move.
func (w *Controller) Sync(ctx context.Context, lost *corev1.Pod) (err error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var needed []*corev1.Service
	all := w.all()
	down := make([]bool, len(all))
	for i, hook := range all {
		if service := w.serviceIfDown(hook, lost); service != nil {
			down[i], needed = true, append(needed, service)
		}
	}
	w.exempting.Store(len(needed) > 0)
	if dns := w.services.Get(services.DNSService.Namespace, services.DNSService.Name); dns != nil {
		needed = append(needed, dns)
	}
	for i, hook := range all {
		var wanted string
		if down[i] {
			wanted = exemptionFor(w.shared.ID, needed)
		}
		if hook.exemption() != wanted {
			hook.setExemption(wanted)
			err = errors.Join(err, hook.save(ctx))
		}
	}
	return err
}

func (w *Controller) serviceIfDown(hook webhook, lost *corev1.Pod) *corev1.Service {
	if !hook.blocksPods() {
		return nil
	}
	service := w.services.Get(hook.service.Namespace, hook.service.Name)
	if service == nil || len(service.Spec.Selector) == 0 {
		return nil
	}
	selector := labels.ValidatedSetSelector(service.Spec.Selector)
	serves := func(pod *corev1.Pod) bool {
		return pod != nil && pod.Namespace == service.Namespace && selector.Matches(labels.Set(pod.Labels))
	}
	// The status in the tenant may be from before the sleep. The agent must also get to write the new one.
	isBack := func(pod *corev1.Pod) bool {
		if !serves(pod) || !translate.IsReady(pod) {
			return false
		}
		host := w.pods.CopyOf(pod)
		return host != nil && translate.IsReady(host)
	}
	if (hook.exemption() != "" || serves(lost)) && !slices.ContainsFunc(w.pods.InTenant.In(service.Namespace), isBack) {
		return service
	}
	return nil
}
