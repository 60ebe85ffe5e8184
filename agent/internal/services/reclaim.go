package services

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// create makes a host Service. An address or node port that is free in the tenant can still be taken on the host, for a
// request that failed after admission or by a copy that lags. It then frees that, or waits for it.
func (c *Controller) create(ctx context.Context, hostNS *hostcache.Namespace, wanted *corev1.Service) (created *corev1.Service, err error) {
	_ = wait.PollUntilContextTimeout(ctx, 5*awaitInterval, reclaimTimeout, true, func(context.Context) (bool, error) {
		created, err = c.services.HostAPI(hostNS).Create(ctx, wanted, metav1.CreateOptions{})
		if !apierrors.IsInvalid(err) || !translate.IsAddressRefusal(err) {
			return true, nil
		}
		coming, freeErr := c.free(ctx, wanted.Spec)
		if freeErr != nil {
			err = freeErr
		}
		return !coming || freeErr != nil, nil
	})
	return created, err
}

// free reports whether something of a spec is held only by host Services whose sources do not have it.
func (c *Controller) free(ctx context.Context, wanted corev1.ServiceSpec) (coming bool, err error) {
	for _, hostNS := range c.shared.HostNamespaces.All() {
		holders := slices.DeleteFunc(c.services.OnHost.All(hostNS), func(host *corev1.Service) bool {
			isKept := !c.shared.Settings().ID.Owns(host) || tenant.IsOperators(host) || hostNS.Key(host.Name) == DNSService
			return isKept || !translate.Holds(host.Spec, wanted)
		})
		for _, host := range holders {
			source, getErr := c.services.TenantAPI(hostNS.Name).Get(ctx, tenant.SourceName(host), metav1.GetOptions{})
			if client.IgnoreNotFound(getErr) != nil || getErr == nil && translate.Holds(source.Spec, wanted) {
				return false, getErr
			}
			coming = true
			if translate.IsHold(host.Name) || getErr != nil {
				err = errors.Join(err, objects.Remove(ctx, c.services.HostAPI(hostNS), host, nil))
			}
		}
	}
	return coming, err
}
