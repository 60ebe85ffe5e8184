// Package claims gives the tenant's claims volumes on the host, and keeps their data until the tenant deletes it.
// One controller copies claims to the host and binds them. Another reclaims each volume whose claim is gone.
package claims

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/informers"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/namespaces"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/snapshots"
)

type claim = *corev1.PersistentVolumeClaim

// Start syncs claims and their volumes once the queues run. It returns what must succeed before a volume is set to Retain.
func Start(
	shared *kinds.Shared, kind *kinds.Kind[claim], tenantCache, hostCache informers.SharedInformerFactory,
	granted *namespaces.Controller, taken *snapshots.Controller,
) func(context.Context, *corev1.PersistentVolume) error {
	inTenant := tenantSide{
		claims:    kind.InTenant,
		volumes:   objects.ViewOf[*corev1.PersistentVolume](tenantCache.Core().V1().PersistentVolumes().Informer()),
		classes:   objects.ViewOf[*storagev1.StorageClass](tenantCache.Storage().V1().StorageClasses().Informer()),
		claimAPI:  shared.TenantClient.CoreV1().PersistentVolumeClaims,
		volumeAPI: shared.TenantClient.CoreV1().PersistentVolumes(),
	}
	inTenant.addIndexes()
	onHost := hostSide{
		id: shared.Settings().ID, namespaces: shared.HostNamespaces, claims: kind.OnHost, claimAPI: kind.HostAPI,
		classes: objects.ViewOf[*storagev1.StorageClass](hostCache.Storage().V1().StorageClasses().Informer()),
	}
	manager := requests{granted.Ledger}
	v := &volumeController{
		shared: shared, tenant: inTenant, host: onHost, manager: manager, namespaces: granted,
		admitted: utilcache.NewExpiringWithClock(shared.Clock),
	}
	c := &claimController{
		shared: shared, tenant: inTenant, host: onHost, manager: manager, namespaces: granted, kind: kind, volumes: v, snapshots: taken,
	}
	c.queue = shared.Queues.New("claims", 2, c.sync)
	v.queue, v.claimQueue = shared.Queues.New("volumes", 1, v.sync), c.queue
	c.watch()
	v.watch()
	return v.noteRetain
}

func (c *claimController) watch() {
	enqueueClaimRef := func(volume *corev1.PersistentVolume) {
		if ref := volume.Spec.ClaimRef; ref != nil {
			c.queue.Add(queue.Key{Namespace: ref.Namespace, Name: ref.Name})
		}
	}
	c.kind.OnSource(c.queue.AddObject)
	c.host.claims.OnChange(func(hostNS *hostcache.Namespace, host claim) { c.queue.Add(hostNS.Key(host.Name)) })
	c.tenant.classes.OnChange(func(*storagev1.StorageClass) { queue.AddAll(c.queue, c.tenant.claims.All()) })
	c.tenant.volumes.OnChange(func(volume *corev1.PersistentVolume) {
		queue.AddAll(c.queue, c.tenant.claims.By(volumeIndex, volume.Name))
		enqueueClaimRef(volume)
	})
	c.tenant.volumes.OnUpdate(func(before, _ *corev1.PersistentVolume) { enqueueClaimRef(before) })
	c.namespaces.OnAbsent(func(namespace string) { queue.AddAll(c.queue, c.tenant.claims.In(namespace)) })
}

func (v *volumeController) watch() {
	enqueueVolumeOf := func(bound claim) {
		if bound.Spec.VolumeName != "" {
			v.queue.Add(queue.Key{Name: bound.Spec.VolumeName})
		}
	}
	v.tenant.volumes.OnChange(func(volume *corev1.PersistentVolume) { v.queue.AddObject(volume) })
	v.host.claims.OnChange(func(_ *hostcache.Namespace, host claim) { enqueueVolumeOf(host) })
	v.tenant.claims.OnDelete(func(source claim) {
		queue.AddAll(v.queue, v.tenant.volumes.By(holderIndex, string(source.UID)))
		enqueueVolumeOf(source)
	})
}
