package controlplane

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/cluster-api/util/conditions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/certs"
	"nestling.example/nestling/controlplane/internal/plan"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	agentTimeout     = 3 * time.Second
	maxActivityBytes = 4 << 10
)

func (c *controlPlane) observeActivity(ctx context.Context, state plan.State, nested *infrav1.NestedCluster, seen *plan.Observed) {
	sleepIsDemanded := c.policy.SleepAfterIdleSeconds > 0
	if !nested.Spec.Lifecycle.DependsOnActivity() || !state.CountsIdleTime(clusters.WaitsInPool(ctx, c.Host, c.cluster), sleepIsDemanded) {
		return
	}
	seen.Lifecycle, seen.NoWaking = nested.Spec.Lifecycle, c.options.Activators.WhyNone(ctx)
	endpoint := nested.Spec.ControlPlaneEndpoint
	if endpoint.IsValid() && !strings.HasPrefix(endpoint.Host, c.Cluster.ServiceHost(tenant.APIServer)) {
		seen.NoWaking = report.Stalled("OwnEndpoint", "Cluster API would wake it at once, since its probes cannot be told from "+
			"a user's request behind spec.controlPlaneEndpoint; leave that field out, and use spec.expose")
	}
	if conditions.IsFalse(nested, infrav1.EndpointReadyCondition) {
		seen.NoWaking = report.Stalled("NoEndpoint", "no request would wake it while its NestedCluster's endpoint is not ready")
	}
	if cached, found := c.activities.Get(c.plane.UID); found && !state.Asleep {
		seen.Activity = cached.(plan.Activity)
	}
	if plan.NeedsActivity(state, *seen) {
		seen.Activity = plan.Activity{AskedAt: seen.Now}
		seen.Activity.Activity, seen.Activity.Unknown = askAgents(ctx, c.Set)
	}
	c.activities.Add(c.plane.UID, seen.Activity)
}

// askAgents joins what all of them know, since the API server may send its events to either.
func askAgents(ctx context.Context, set owned.Set) (all tenant.Activity, _ error) {
	pods, podsErr := workload.Pods(ctx, set, tenant.Agent)
	login, err := certs.AgentClient(ctx, set.Host, set.Cluster)
	if errors.Join(podsErr, err) != nil {
		pods = nil
	}
	agents := &http.Client{
		Timeout:   agentTimeout,
		Transport: &http.Transport{TLSClientConfig: login, DisableKeepAlives: true, Proxy: http.ProxyFromEnvironment},
	}
	for _, pod := range pods {
		if !workload.IsReady(&pod) {
			continue
		}
		told, err := askAgent(ctx, agents, pod.Status.PodIP)
		if err != nil {
			return tenant.Activity{}, report.Stalled("NoAnswer", "the agent %s does not say whether the cluster is in use", pod.Name)
		}
		if told.UsedAt.After(all.UsedAt) {
			all.UsedAt, all.Cause = told.UsedAt, fmt.Sprintf("%.500s", told.Cause)
		}
		if told.WatchedSince.After(all.WatchedSince) {
			all.WatchedSince = told.WatchedSince
		}
	}
	if all.WatchedSince.IsZero() {
		return all, report.Stalled("NotWatched", "no ready agent gets the API server's audit events yet")
	}
	return all, nil
}

func askAgent(ctx context.Context, agents *http.Client, ip string) (told tenant.Activity, _ error) {
	address := "https://" + net.JoinHostPort(ip, strconv.Itoa(tenant.AgentPort)) + tenant.ActivityPath
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return told, err
	}
	response, err := agents.Do(request)
	if err != nil {
		return told, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(io.LimitReader(response.Body, maxActivityBytes)).Decode(&told)
	return told, err
}

// ConfirmIdle returns nil if nothing says, at this moment, that a tenant has been used after its status was written.
func ConfirmIdle(ctx context.Context, set owned.Set, plane *controlplanev1.NestedControlPlane) error {
	var (
		latest controlplanev1.NestedControlPlane
		told   tenant.Activity
	)
	saved, _, err := readState(ctx, set)
	if err == nil && !saved.state.Asleep {
		told, err = askAgents(ctx, set)
	}
	if err := errors.Join(err, set.Host.Live.Get(ctx, client.ObjectKeyFromObject(plane), &latest)); err != nil {
		return err
	}
	last, request := saved.state.LastUse(told).Time, latest.Annotations[controlplanev1.WakeAnnotation]
	isRequested := request != "" && request != saved.state.Idle.WakeRequest
	if !last.Equal(&plane.Status.LastActivity.Time) || isRequested || latest.Generation != plane.Status.ObservedGeneration {
		return report.Waiting("InUse", "it has just been used")
	}
	return nil
}

func (a *actor) reportActivity() {
	a.plane.Status.LastActivity = a.next.State.Idle.LastUse
	a.pass.RequeueAt(a.next.Idle.RecheckAt)
	record := func(condition string, matters bool, problem error) {
		if matters {
			a.pass.Record(condition, problem)
		} else {
			conditions.Delete(a.plane, condition)
		}
	}
	record(controlplanev1.ActivityKnownCondition, a.seen.Lifecycle.DependsOnActivity(), a.next.Idle.Unknown)
	record(controlplanev1.CanSleepCondition, a.seen.Lifecycle.Sleeps(), a.next.Idle.NoSleep)
}
