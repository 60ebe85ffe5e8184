package activation

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/util/annotations"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// Nothing else tells of a pause that ends, or of a route that has lingered long enough.
const recheck = 10 * time.Second

// Reconcile keeps the routes in their ConfigMap, and turns each of the activator's requests into an annotation.
func (a *Activators) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	var (
		stored corev1.ConfigMap
		routes Routes
	)
	controllers, controllersErr := a.controllerAddresses(ctx)
	storedErr := client.IgnoreNotFound(a.host.Get(ctx, client.ObjectKey{Namespace: a.namespace, Name: Name}, &stored))
	if err := errors.Join(controllersErr, storedErr); err != nil {
		return ctrl.Result{}, err
	}
	err := a.edit(ctx, func(t *table) error {
		// If the cache is only behind, this costs a write that changes nothing.
		t.Controllers, t.stored = controllers, stored.Data
		routes = Routes{maps.Clone(t.ByTenant), controllers}
		return a.prune(ctx, t)
	})
	if err == nil {
		err = a.passOnRequests(ctx, routes)
	}
	if err != nil || len(routes.ByTenant) == 0 {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: recheck}, nil
}

func (a *Activators) passOnRequests(ctx context.Context, routes Routes) error {
	requests := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: a.namespace, Name: RequestsName}}
	err := a.host.Get(ctx, client.ObjectKeyFromObject(requests), requests)
	if apierrors.IsNotFound(err) {
		requests.Labels = maps.Clone(owned.Managed)
		return client.IgnoreAlreadyExists(a.host.Create(ctx, requests))
	}
	for id, request := range requests.Data {
		when, caller, _ := strings.Cut(request, " ")
		// The activator may not have known a new controller's address yet.
		route, found := routes.ByTenant[tenant.ID(id)]
		if found && !slices.Contains(routes.Controllers, caller) && !a.isOwn(ctx, id, caller) {
			if done, wakeErr := a.wake(ctx, route.Cluster, when); !done {
				err = errors.Join(err, wakeErr)
				continue
			}
		}
		// A request that has come since stays, and the host calls that patch invalid.
		path := "/data/" + id
		patch, _ := json.Marshal([]map[string]string{{"op": "test", "path": path, "value": request}, {"op": "remove", "path": path}})
		removeErr := a.host.Patch(ctx, requests.DeepCopy(), client.RawPatch(types.JSONPatchType, patch))
		if !apierrors.IsInvalid(removeErr) {
			err = errors.Join(err, removeErr)
		}
	}
	return err
}

// isOwn reports whether a caller is one of the tenant's pods, which dial its API as they stop. Not every host fences them in.
func (a *Activators) isOwn(ctx context.Context, id, caller string) bool {
	var pods corev1.PodList
	// After an error, the tenant wakes.
	cached := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	_ = a.host.Live.List(ctx, &pods, client.MatchingLabels{tenant.Label: id}, cached)
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Status.PodIP == caller && !tenant.IsOperators(&pod) })
}

// wake leaves a paused tenant's request for later.
func (a *Activators) wake(ctx context.Context, name tenant.Cluster, request string) (done bool, _ error) {
	cluster, err := clusters.Living(ctx, a.host, name)
	if cluster == nil {
		return err == nil, err
	}
	plane, err := clusters.ControlPlane(ctx, a.host, cluster)
	if report.IsWaiting(err) {
		return true, nil
	} else if err != nil || annotations.IsPaused(cluster, plane) {
		return false, err
	}
	before := plane.DeepCopy()
	metav1.SetMetaDataAnnotation(&plane.ObjectMeta, controlplanev1.WakeAnnotation, request)
	err = a.host.Patch(ctx, plane, client.MergeFrom(before))
	return err == nil, err
}

// ConfirmNoRequest returns nil if no request for a tenant is on its way to the annotation.
func (a *Activators) ConfirmNoRequest(ctx context.Context, id tenant.ID) error {
	var requests corev1.ConfigMap
	err := a.host.Live.Get(ctx, client.ObjectKey{Namespace: a.namespace, Name: RequestsName}, &requests)
	if requests.Data[string(id)] != "" {
		return report.Waiting("InUse", "it has just been asked for")
	}
	return client.IgnoreNotFound(err)
}
