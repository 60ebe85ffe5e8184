package sleep

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/conditions"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

// Activators knows the activator's pods, and the EndpointSlices that lead to them.
type Activators struct {
	namespace string
	// cache has what the manager's own leaves out: those slices, and the pods of all Cluster API providers.
	cache cache.Cache
}

func newActivators(ctx context.Context, manager ctrl.Manager, namespace string) (*Activators, error) {
	ofProvider, _ := labels.Parse(clusterv1.ProviderNameLabel) // It is a constant.
	own, err := cache.New(manager.GetConfig(), cache.Options{
		HTTPClient: manager.GetHTTPClient(), Scheme: manager.GetScheme(), Mapper: manager.GetRESTMapper(),
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:                {Label: ofProvider},
			&discoveryv1.EndpointSlice{}: {Label: labels.Set{discoveryv1.LabelManagedBy: activation.Name}.AsSelector()},
		},
	})
	if err != nil {
		return nil, err
	}
	sleeperOf := func(slice client.Object) []string { return []string{slice.GetLabels()[sleeperLabel]} }
	err = errors.Join(manager.Add(own), own.IndexField(ctx, &discoveryv1.EndpointSlice{}, sleeperLabel, sleeperOf))
	return &Activators{namespace, own}, err
}

// WhyNoWaking returns nil if a user's request would wake the tenant, and nothing else would.
func (a *Activators) WhyNoWaking(ctx context.Context, cluster tenant.Cluster, nested *infrav1.NestedCluster) error {
	if err := whyEndpointCannotWake(cluster, nested); err != nil {
		return err
	}
	if ready, _ := a.ready(ctx); len(ready) == 0 {
		return report.Stalled("NoActivator",
			"the Deployment %s/%s has no ready pod, so no request would wake it", a.namespace, activation.Name)
	}
	return nil
}

func whyEndpointCannotWake(cluster tenant.Cluster, nested *infrav1.NestedCluster) error {
	endpoint := nested.Spec.ControlPlaneEndpoint
	switch {
	case annotations.HasPaused(nested):
		return report.Stalled("Paused", "no request would wake it while its NestedCluster is paused")
	case conditions.IsFalse(nested, infrav1.EndpointReadyCondition):
		return report.Stalled("NoEndpoint", "no request would wake it while its NestedCluster's endpoint is not ready")
	case endpoint.IsValid() && !strings.HasPrefix(endpoint.Host, cluster.ServiceHost(tenant.APIServer)):
		return report.Stalled("OwnEndpoint", "Cluster API would wake it at once, since its probes cannot be told from "+
			"a user's request behind spec.controlPlaneEndpoint; leave that field out, and use spec.expose")
	}
	return nil
}

func (a *Activators) isActivator(pod client.Object) bool {
	return pod.GetNamespace() == a.namespace && pod.GetLabels()["app.kubernetes.io/name"] == activation.Name
}

func (a *Activators) providerPods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := a.cache.List(ctx, &pods, client.UnsafeDisableDeepCopy)
	return pods.Items, err
}

func (a *Activators) ready(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := a.providerPods(ctx)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !a.isActivator(&pod) || !workload.IsReady(&pod) }), err
}

// answering returns the ready activators or, while there is none, those that still serve as they stop.
func (a *Activators) answering(ctx context.Context) ([]corev1.Pod, error) {
	if ready, err := a.ready(ctx); err != nil || len(ready) > 0 {
		return ready, err
	}
	pods, err := a.providerPods(ctx)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		pod.DeletionTimestamp = nil
		return !a.isActivator(&pod) || !workload.IsReady(&pod)
	}), err
}

func (a *Activators) slicesOf(ctx context.Context, id tenant.ID) ([]discoveryv1.EndpointSlice, error) {
	var found discoveryv1.EndpointSliceList
	err := a.cache.List(ctx, &found, client.MatchingFields{sleeperLabel: string(id)})
	return found.Items, err
}

// readySince returns when the first of these ready pods became ready.
func readySince(pods []corev1.Pod) (since time.Time) {
	for _, pod := range pods {
		for _, condition := range pod.Status.Conditions {
			if when := condition.LastTransitionTime.Time; condition.Type == corev1.PodReady && (since.IsZero() || when.Before(since)) {
				since = when
			}
		}
	}
	return since
}

// addressesOf leaves out a pod that has ended, and one in the host network: any caller can have such an address.
func addressesOf(pods []corev1.Pod) (addresses []string) {
	for _, pod := range pods {
		if pod.Spec.HostNetwork || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
			continue
		}
		for _, address := range pod.Status.PodIPs {
			addresses = append(addresses, address.IP)
		}
	}
	slices.Sort(addresses)
	return addresses
}
