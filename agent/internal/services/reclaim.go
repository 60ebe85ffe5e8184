package services

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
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
		created, err = c.host.api(hostNS).Create(ctx, wanted, metav1.CreateOptions{})
		if !isAddressRefusal(err) {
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

// free deletes the holds and orphans that have an address or node port of a spec. It reports whether that is going to be free,
// as it also is if a copy has it only because it lags behind its source.
func (c *Controller) free(ctx context.Context, wanted corev1.ServiceSpec) (coming bool, err error) {
	for _, hostNS := range c.host.namespaces.All() {
		holders := slices.DeleteFunc(c.host.services.All(hostNS), func(host *corev1.Service) bool {
			return !mayGiveWay(c.host.id, hostNS.Name, host, wanted)
		})
		for _, host := range holders {
			source, getErr := c.tenant.api(hostNS.Name).Get(ctx, tenant.SourceName(host), metav1.GetOptions{})
			if client.IgnoreNotFound(getErr) != nil || getErr == nil && holds(source.Spec, wanted) {
				return false, getErr
			}
			coming = true
			if translate.IsHold(host.Name) || getErr != nil {
				err = errors.Join(err, objects.Remove(ctx, c.host.api(hostNS), host, nil))
			}
		}
	}
	return coming, err
}
