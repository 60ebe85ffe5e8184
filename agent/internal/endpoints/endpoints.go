// Package endpoints passes down the hand-made endpoints of Services without a selector.
package endpoints

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/record"

	"nestling.example/nestling/agent/internal/copier"
	"nestling.example/nestling/agent/internal/hostcache"
	"nestling.example/nestling/agent/internal/kinds"
	"nestling.example/nestling/agent/internal/queue"
	"nestling.example/nestling/agent/internal/services"
	"nestling.example/nestling/agent/internal/translate"
)

const addressIndex = "address"

type endpointSlice = *discoveryv1.EndpointSlice

// rules has the copier's rules for EndpointSlices.
type rules struct {
	recorder record.EventRecorder
	pods     *kinds.Kind[*corev1.Pod]
}

// Start syncs endpoints once the queues run.
func Start(shared *kinds.Shared, core kinds.Core, tenantCache informers.SharedInformerFactory, host kubernetes.Interface) {
	pods := core.Pods
	inTenant, onHost := shared.TenantClient.DiscoveryV1().EndpointSlices, host.DiscoveryV1().EndpointSlices
	kind := kinds.New(shared, inTenant, onHost, kinds.Options[endpointSlice]{
		Name: "EndpointSlice", Informer: tenantCache.Discovery().V1().EndpointSlices().Informer(),
		Usage: translate.CopyUsage[endpointSlice],
		// Those that the host makes carry the tenant's mark too, since they inherit their Service's labels.
		Selector: discoveryv1.LabelManagedBy + "!=" + services.SelectorController,
	})
	changed := copier.Start(shared, copier.Rules[endpointSlice]{
		Queue: "endpoints", Kind: kind, HostName: sliceName, Translate: rules{shared.Recorder, pods}.translate, Same: same,
	})
	kind.InTenant.Index(addressIndex, handMadeAddresses)
	pods.InTenant.Index(addressIndex, podAddresses)
	reviewAddresses := func(pod *corev1.Pod) {
		for _, address := range podAddresses(pod) {
			queue.AddAll(changed, kind.InTenant.By(addressIndex, address))
		}
	}
	pods.InTenant.OnChange(reviewAddresses)
	// An address can become another tenant's as soon as its host pod has gone, whatever the tenant's own pod says.
	pods.OnHost.OnChange(func(_ *hostcache.Namespace, host *corev1.Pod) { reviewAddresses(host) })
	startMarks(shared, core, kind.InTenant)
	removeFormerSlices(shared, kind)
}

func (r rules) translate(pair copier.Pair[endpointSlice]) (endpointSlice, error) {
	if !isHandMade(pair.Source) {
		return nil, nil
	}
	wanted, refused := hostSlice(pair.Settings, pair.Source, r.ownsAddress)
	if len(refused) > 0 {
		r.recorder.Eventf(pair.Source, corev1.EventTypeWarning, translate.RefusedReason,
			"%s gets no traffic: endpoints must be this cluster's own pods, or in a range that is granted to it; "+
				"for an outside name use an ExternalName Service", strings.Join(refused, ", "))
	}
	return wanted, nil
}

func same(wanted, host endpointSlice) bool {
	return equality.Semantic.DeepEqual(wanted.Endpoints, host.Endpoints) && equality.Semantic.DeepEqual(wanted.Ports, host.Ports) &&
		wanted.Labels[discoveryv1.LabelServiceName] == host.Labels[discoveryv1.LabelServiceName]
}

func handMadeAddresses(source endpointSlice) (addresses []string) {
	if isHandMade(source) {
		for _, endpoint := range source.Endpoints {
			addresses = append(addresses, endpoint.Addresses[0])
		}
	}
	return addresses
}

func serviceOf(slice endpointSlice) queue.Key {
	return queue.Key{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
}

func isHandMade(slice endpointSlice) bool {
	service := serviceOf(slice)
	return slice.Labels[discoveryv1.LabelManagedBy] != services.SelectorController && service.Name != "" && service != services.APIService
}

func podAddresses(pod *corev1.Pod) (addresses []string) {
	for _, address := range pod.Status.PodIPs {
		addresses = append(addresses, address.IP)
	}
	return addresses
}

// ownsAddress goes by the host's pod, because the tenant's admin can write any status.
func (r rules) ownsAddress(address string) bool {
	return slices.ContainsFunc(r.pods.InTenant.By(addressIndex, address), func(source *corev1.Pod) bool {
		host := r.pods.CopyOf(source)
		return host != nil && !translate.Ended(host) && slices.Contains(podAddresses(host), address)
	})
}
