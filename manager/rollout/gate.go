// Package rollout lets a new Nestling restart the control planes of only a few tenants at a time.
package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	// These are on a workload: the Nestling that last wrote its pods, and their hash.
	buildAnnotation    = tenant.Domain + "/written-by"
	templateAnnotation = tenant.Domain + "/template"
	// upgradingLabel stays on a workload until it has rolled out, so a restarted manager knows whose turn it is.
	upgradingLabel = tenant.Domain + "/upgrading"
	cacheLag       = 5 * time.Second
)

var errWaiting = report.Waiting("WaitingForTurn", "it runs as an earlier Nestling made it, until the tenants before it are ready again")

// Gate gives tenants their turns. One that never gets ready keeps its turn, which halts a bad upgrade.
type Gate struct {
	build string
	limit int

	mutex sync.Mutex
	// admitted covers the moment until the cache shows a new label.
	admitted map[string]time.Time
}

// NewGate returns a gate for the Nestling with this image.
func NewGate(image string, limit int) *Gate {
	return &Gate{build: image, limit: limit, admitted: map[string]time.Time{}}
}

// Outdated returns why a workload's pods are still an earlier Nestling's, or nil.
func (g *Gate) Outdated(workload client.Object) error {
	if workload.GetAnnotations()[buildAnnotation] != g.build {
		return errWaiting
	}
	return nil
}

// facts are what a Deployment and a StatefulSet have in common.
type facts struct {
	template       *corev1.PodTemplateSpec
	replicas       int32
	runs, finished bool
}

func factsOf(object client.Object) facts {
	if deployment, ok := object.(*appsv1.Deployment); ok {
		runs := deployment.Status.ReadyReplicas > 0
		return facts{&deployment.Spec.Template, *deployment.Spec.Replicas, runs, workload.RolledOut(deployment)}
	}
	members := object.(*appsv1.StatefulSet)
	status, wanted := members.Status, *members.Spec.Replicas
	updated := status.UpdatedReplicas == wanted || members.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	finished := status.ObservedGeneration == members.Generation && updated && status.ReadyReplicas == wanted
	return facts{&members.Spec.Template, wanted, status.ReadyReplicas > 0, finished}
}

// Apply applies a component's Deployment or StatefulSet, and its disruption budget. If that would restart pods
// of an earlier Nestling out of turn, it applies all but the pods' template, and returns why they are outdated.
func (g *Gate) Apply(ctx context.Context, set owned.Set, component tenant.Component, wanted client.Object) (outdated, err error) {
	held, err := g.applyInTurn(ctx, set, wanted)
	if held {
		outdated = errWaiting
	}
	if err != nil {
		return outdated, err
	}
	return outdated, protect(ctx, set, component, factsOf(wanted).replicas)
}

func (g *Gate) applyInTurn(ctx context.Context, set owned.Set, wanted client.Object) (held bool, err error) {
	template := factsOf(wanted).template
	encoded, err := json.Marshal(template)
	if err != nil {
		return false, err
	}
	hash := tenant.Hash(string(encoded))
	wanted.SetAnnotations(map[string]string{buildAnnotation: g.build, templateAnnotation: hash})
	current := reflect.New(reflect.TypeOf(wanted).Elem()).Interface().(client.Object)
	switch err := set.Host.Get(ctx, client.ObjectKeyFromObject(wanted), current); {
	case apierrors.IsNotFound(err):
		return false, set.Apply(ctx, wanted)
	case err != nil:
		return false, err
	}
	stamps, running := current.GetAnnotations(), factsOf(current)
	upgrading := current.GetLabels()[upgradingLabel] != "" && (!running.finished || g.justAdmitted(set))
	if stamps[buildAnnotation] != g.build && stamps[templateAnnotation] != hash && running.runs && factsOf(wanted).replicas > 0 {
		upgrading, err = g.admit(ctx, set)
		if err != nil {
			return false, err
		}
		held = !upgrading
	}
	if held {
		*template = *running.template
		wanted.SetAnnotations(map[string]string{buildAnnotation: stamps[buildAnnotation], templateAnnotation: stamps[templateAnnotation]})
	}
	if upgrading {
		wanted.SetLabels(map[string]string{upgradingLabel: "true"})
	}
	return held, set.Apply(ctx, wanted)
}

func (g *Gate) justAdmitted(set owned.Set) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return set.Host.Clock.Since(g.admitted[string(set.Cluster.ID())]) < cacheLag
}

func (g *Gate) admit(ctx context.Context, set owned.Set) (bool, error) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	var (
		deployments appsv1.DeploymentList
		statefuls   appsv1.StatefulSetList
	)
	upgrading := client.HasLabels{upgradingLabel}
	if err := errors.Join(set.Host.List(ctx, &deployments, upgrading), set.Host.List(ctx, &statefuls, upgrading)); err != nil {
		return false, err
	}
	maps.DeleteFunc(g.admitted, func(_ string, since time.Time) bool { return set.Host.Clock.Since(since) > cacheLag })
	busy := sets.KeySet(g.admitted)
	note := func(object client.Object) {
		if !factsOf(object).finished {
			busy.Insert(object.GetLabels()[tenant.Label])
		}
	}
	for i := range deployments.Items {
		note(&deployments.Items[i])
	}
	for i := range statefuls.Items {
		note(&statefuls.Items[i])
	}
	id := string(set.Cluster.ID())
	if !busy.Has(id) && busy.Len() >= g.limit {
		return false, nil
	}
	g.admitted[id] = set.Host.Clock.Now()
	return true, nil
}
