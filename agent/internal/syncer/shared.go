package syncer

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/informers"

	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/mirror"
	"nestling.example/nestling/agent/internal/objects"
)

// startShared shows the tenant the Secrets, ConfigMaps, Services and IngressClass that its host offers.
func startShared(shared *kinds.Shared, core kinds.Core, tenantCache informers.SharedInformerFactory) {
	carriers := core.Secrets.OnHost
	mirror.FromCarriers(shared, carriers, mirror.Rules[*corev1.Secret]{
		Kind: "Secret", InTenant: core.Secrets.InTenant, TenantAPI: core.Secrets.TenantAPI, Read: core.Secrets.Read,
		Fill: func(current, offered *corev1.Secret) { current.Type, current.Data = offered.Type, offered.Data },
	})
	mirror.FromCarriers(shared, carriers, mirror.Rules[*corev1.ConfigMap]{
		Kind: "ConfigMap", InTenant: core.ConfigMaps.InTenant, TenantAPI: core.ConfigMaps.TenantAPI, Read: core.ConfigMaps.Read,
		Fill: func(current, offered *corev1.ConfigMap) {
			current.Data, current.BinaryData = offered.Data, offered.BinaryData
		},
	})
	mirror.FromCarriers(shared, carriers, mirror.Rules[*corev1.Service]{
		Kind: "Service", InTenant: core.Services.InTenant, TenantAPI: core.Services.TenantAPI,
		Fill: func(current, offered *corev1.Service) {
			current.Spec.Type, current.Spec.ExternalName = offered.Spec.Type, offered.Spec.ExternalName
			current.Spec.Ports = offered.Spec.Ports
		},
	})
	type class = *networkingv1.IngressClass
	mirror.FromCarriers(shared, carriers, mirror.Rules[class]{
		Kind: "IngressClass", InTenant: objects.ViewOf[class](tenantCache.Networking().V1().IngressClasses().Informer()),
		TenantAPI: func(string) objects.API[class] { return shared.TenantClient.NetworkingV1().IngressClasses() },
		Fill:      func(current, offered class) { current.Spec = offered.Spec },
	})
}
