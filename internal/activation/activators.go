package activation

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
)

// Activators is the manager's side: it knows their pods, keeps their routes, and passes their requests on.
type Activators struct {
	host      *owned.Host
	namespace string
	// cache has what the manager's own leaves out: the pods of all providers, and the EndpointSlices that lead to an activator.
	cache cache.Cache
	table table
}

// Register adds the controller to a manager that runs in this namespace.
func Register(ctx context.Context, manager ctrl.Manager, host *owned.Host, namespace string) (*Activators, error) {
	ofProvider, _ := labels.Parse(clusterv1.ProviderNameLabel) // It is a constant.
	own, err := cache.New(manager.GetConfig(), cache.Options{
		HTTPClient: manager.GetHTTPClient(), Scheme: manager.GetScheme(), Mapper: manager.GetRESTMapper(),
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:                {Label: ofProvider},
			&discoveryv1.EndpointSlice{}: {Label: labels.Set{discoveryv1.LabelManagedBy: Name}.AsSelector()},
		},
	})
	if err != nil {
		return nil, err
	}
	a := &Activators{host: host, namespace: namespace, cache: own}
	isOurs := predicate.NewPredicateFuncs(func(object client.Object) bool {
		return object.GetNamespace() == namespace && (object.GetName() == Name || object.GetName() == RequestsName)
	})
	return a, errors.Join(manager.Add(own), own.IndexField(ctx, &discoveryv1.EndpointSlice{}, sleeperLabel, sleeperOf),
		ctrl.NewControllerManagedBy(manager).Named("activation").
			WatchesRawSource(source.Kind(manager.GetCache(), client.Object(&corev1.ConfigMap{}), clusters.EnqueueOne, isOurs)).
			WatchesRawSource(source.Kind(own, client.Object(&corev1.Pod{}), clusters.EnqueueOne)).Complete(a))
}

// Watch has the NestedClusters' controller wake all when an activator changes, and one when an EndpointSlice of its own does.
func (a *Activators) Watch(controller *ctrl.Builder) {
	all := clusters.EnqueueAll(a.host, &infrav1.NestedClusterList{})
	one := clusters.EnqueueByLabel(a.host, infrav1.NestedClusterKind, sleeperLabel)
	controller.WatchesRawSource(source.Kind(a.cache, client.Object(&corev1.Pod{}), all, predicate.NewPredicateFuncs(a.isActivator))).
		WatchesRawSource(source.Kind(a.cache, client.Object(&discoveryv1.EndpointSlice{}), one))
}

func (a *Activators) isActivator(pod client.Object) bool {
	return pod.GetNamespace() == a.namespace && pod.GetLabels()["app.kubernetes.io/name"] == Name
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

// readySince returns since when an activator has been there without a break, or zero if none is.
func (a *Activators) readySince(ctx context.Context) (since time.Time) {
	pods, _ := a.ready(ctx)
	for _, pod := range pods {
		for _, condition := range pod.Status.Conditions {
			if when := condition.LastTransitionTime.Time; condition.Type == corev1.PodReady && (since.IsZero() || when.Before(since)) {
				since = when
			}
		}
	}
	return since
}

// WhyNone returns nil if a request would wake a sleeping tenant.
func (a *Activators) WhyNone(ctx context.Context) error {
	if a.readySince(ctx).IsZero() {
		return report.Stalled("NoActivator", "the Deployment %s/%s has no ready pod, so no request would wake it", a.namespace, Name)
	}
	return nil
}

// controllerAddresses leaves out a node's, behind which there can be any caller.
func (a *Activators) controllerAddresses(ctx context.Context) (addresses []string, _ error) {
	pods, err := a.providerPods(ctx)
	for _, pod := range pods {
		for _, address := range pod.Status.PodIPs {
			if !pod.Spec.HostNetwork && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded {
				addresses = append(addresses, address.IP)
			}
		}
	}
	slices.Sort(addresses)
	return addresses, err
}
