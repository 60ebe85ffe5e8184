package sleep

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
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/activation"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// No watch tells of a pause that ends, or of a route that has lingered long enough.
const recheckRequests = 10 * time.Second

// requests is the controller that turns each of the activator's requests into a wake annotation. It also tends the routes.
type requests struct {
	host       *owned.Host
	activators *Activators
	table      *table
}

func requestsKey(host *owned.Host) client.ObjectKey {
	return client.ObjectKey{Namespace: host.OwnNamespace, Name: activation.RequestsName}
}

func (r requests) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	routes, err := r.table.refresh(ctx, r.activators)
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.passOnAll(ctx, routes); err != nil || len(routes.ByTenant) == 0 {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: recheckRequests}, nil
}

func (r requests) passOnAll(ctx context.Context, routes activation.Routes) error {
	key, record := requestsKey(r.host), &corev1.ConfigMap{}
	err := r.host.Get(ctx, key, record)
	if apierrors.IsNotFound(err) {
		record.ObjectMeta = metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: maps.Clone(owned.Managed)}
		return client.IgnoreAlreadyExists(r.host.Create(ctx, record))
	}
	for id, request := range record.Data {
		isDone, problem := r.passOn(ctx, routes, tenant.ID(id), request)
		if isDone {
			problem = r.remove(ctx, record.DeepCopy(), id, request)
		}
		err = errors.Join(err, problem)
	}
	return err
}

// passOn wakes the tenant, unless the request is to be ignored. It leaves a paused tenant's request for later.
func (r requests) passOn(ctx context.Context, routes activation.Routes, id tenant.ID, request string) (isDone bool, _ error) {
	when, caller, _ := strings.Cut(request, " ")
	route, hasRoute := routes.ByTenant[id]
	// The activator may not have known a new controller's address yet.
	if !hasRoute || slices.Contains(routes.Controllers, caller) || r.isTenantsPod(ctx, id, caller) {
		return true, nil
	}
	cluster, err := clusters.Living(ctx, r.host, route.Cluster)
	if cluster == nil {
		return err == nil, err
	}
	plane, err := clusters.ControlPlane(ctx, r.host, cluster)
	nested, _ := clusters.Infrastructure(ctx, r.host, cluster) // One that is missing is not paused.
	switch {
	case report.IsWaiting(err):
		return true, nil
	case err != nil || clusters.IsPaused(cluster, nested, plane):
		return false, err
	}
	err = wake(ctx, r.host, plane, when)
	return err == nil, err
}

// isTenantsPod recognises the tenant's own pods, which dial its API as they stop. Not every host fences them in.
func (r requests) isTenantsPod(ctx context.Context, id tenant.ID, caller string) bool {
	var pods corev1.PodList
	cached := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}
	_ = r.host.Live.List(ctx, &pods, client.MatchingLabels{tenant.Label: string(id)}, cached) // After an error, the tenant wakes.
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.Status.PodIP == caller && !tenant.IsOperators(&pod) })
}

// remove keeps a request that has come since. The host then calls the patch invalid.
func (r requests) remove(ctx context.Context, record *corev1.ConfigMap, id, request string) error {
	path := "/data/" + id
	steps, _ := json.Marshal([]map[string]string{{"op": "test", "path": path, "value": request}, {"op": "remove", "path": path}})
	if err := r.host.Patch(ctx, record, client.RawPatch(types.JSONPatchType, steps)); !apierrors.IsInvalid(err) {
		return err
	}
	return nil
}
