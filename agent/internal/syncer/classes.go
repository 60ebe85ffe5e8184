package syncer

import (
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/informers"

	"nestling.example/nestling/agent/internal/claims"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/mirror"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/tenant"
)

type storageClass = *storagev1.StorageClass

// startClasses shows the tenant those of the host's StorageClasses that it may use.
func startClasses(shared *kinds.Shared, tenantCache, hostCache informers.SharedInformerFactory) {
	mirror.FromClasses(shared, mirror.Classes[storageClass]{
		Queue: "classes", OnHost: objects.ViewOf[storageClass](hostCache.Storage().V1().StorageClasses().Informer()),
		Allowed: func(limits tenant.Limits) tenant.Allowed { return limits.StorageClasses },
	}, mirror.Rules[storageClass]{
		InTenant:  objects.ViewOf[storageClass](tenantCache.Storage().V1().StorageClasses().Informer()),
		TenantAPI: func(string) objects.API[storageClass] { return shared.TenantClient.StorageV1().StorageClasses() },
		Fill:      func(class, host storageClass) { *class = *claims.MirroredClass(shared.Settings(), host, class) },
	})
}
