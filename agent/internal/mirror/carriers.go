package mirror

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/objects"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// FromCarriers mirrors the objects of a kind that the manager has put into Secrets on the host. tenant.ID.Carrier has their format.
func FromCarriers[T objects.Object](shared *kinds.Shared, secrets *hostcache.Cache[*corev1.Secret], rules Rules[T]) {
	carrierOf := func(name queue.Key) (carrier *corev1.Secret, isKnown bool) {
		hostNS := shared.HostNamespaces.Get(tenant.CarrierNamespace)
		if hostNS == nil {
			return nil, false
		}
		return secrets.Get(hostNS, tenant.CarrierName(rules.Kind, name.Namespace, name.Name)), true
	}
	changed := shared.Queues.New("shared-"+strings.ToLower(rules.Kind), 1, mirror[T]{shared, rules, origin[T]{
		offer: func(_ translate.Tenant, name queue.Key) (offered T, isKnown bool, err error) {
			carrier, isKnown := carrierOf(name)
			if carrier != nil {
				err = json.Unmarshal(carrier.Data[rules.Kind], &offered)
			}
			return offered, isKnown, err
		},
		fresh: func(offered T) T {
			offered.SetLabels(map[string]string{tenant.SharedLabel: markOf(offered)})
			return offered
		},
		isMirror: IsShown, warns: true,
	}}.sync)
	shared.OnStop(secrets.OnChange(func(_ *hostcache.Namespace, carrier *corev1.Secret) {
		var carried metav1.PartialObjectMetadata
		if tenant.IsShared(carrier) && json.Unmarshal(carrier.Data[rules.Kind], &carried) == nil {
			changed.AddObject(&carried)
		}
	}))
	review := func(current T) {
		if carrier, _ := carrierOf(cache.MetaObjectToName(current)); carrier != nil || IsShown(current) {
			changed.AddObject(current)
		}
	}
	rules.InTenant.OnChange(review)
	shared.OnStop(shared.HostNamespaces.OnOpen(func(hostNS *hostcache.Namespace) {
		if hostNS.Name == tenant.CarrierNamespace {
			for _, current := range rules.InTenant.All() {
				review(current)
			}
		}
	}))
}

// IsShown reports whether the mirror has made an object from a carrier. A copy that someone has made of it is the tenant's own.
func IsShown(object metav1.Object) bool {
	return object.GetLabels()[tenant.SharedLabel] == markOf(object)
}

func markOf(object metav1.Object) string { return tenant.Hash(cache.MetaObjectToName(object).String()) }
