package sleep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/controlplane/statesecret"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/manager/internal/agents"
	"nestling.example/nestling/tenant"
)

const (
	agentTimeout     = 3 * time.Second
	maxActivityBytes = 4 << 10
)

// AskAgents returns when the tenant was last used. It asks every ready agent, since the API server may send its events to either.
func AskAgents(ctx context.Context, set owned.Set) (tenant.Activity, error) {
	pods, podsErr := workload.Pods(ctx, set, tenant.Agent)
	transport, err := agents.NewTransport(ctx, set.Host, set.Cluster, agentTimeout)
	if podsErr != nil || err != nil {
		return joinActivity(nil)
	}
	transport.Proxy = http.ProxyFromEnvironment
	caller := &http.Client{Transport: transport, Timeout: agentTimeout}
	var answers []tenant.Activity
	for _, pod := range pods {
		if !workload.IsReady(&pod) {
			continue
		}
		told, err := askAgent(ctx, caller, &pod)
		if err != nil {
			return tenant.Activity{}, report.Stalled("NoAnswer", "the agent %s does not say whether the cluster is in use", pod.Name)
		}
		answers = append(answers, told)
	}
	return joinActivity(answers)
}

// joinActivity takes the latest use, and the shortest time of watching.
func joinActivity(answers []tenant.Activity) (all tenant.Activity, _ error) {
	for _, told := range answers {
		if told.UsedAt.After(all.UsedAt) {
			all.UsedAt, all.Cause = told.UsedAt, fmt.Sprintf("%.500s", told.Cause)
		}
		if told.WatchedSince.After(all.WatchedSince) {
			all.WatchedSince = told.WatchedSince
		}
		all.AtStake, all.HasPods = cmp.Or(all.AtStake, fmt.Sprintf("%.500s", told.AtStake)), all.HasPods || told.HasPods
	}
	if all.WatchedSince.IsZero() {
		return all, report.Stalled("NotWatched", "no ready agent gets the API server's audit events yet")
	}
	return all, nil
}

func askAgent(ctx context.Context, caller *http.Client, pod *corev1.Pod) (told tenant.Activity, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, agents.URL(pod, tenant.ActivityPath).String(), nil)
	if err != nil {
		return told, err
	}
	response, err := caller.Do(request)
	if err != nil {
		return told, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(io.LimitReader(response.Body, maxActivityBytes)).Decode(&told)
	return told, err
}

// ConfirmIdle returns nil if the tenant has not been used since this status of its control plane was written. It reads past the
// cache, and in the order in which a request travels, so that none can slip between two reads.
func ConfirmIdle(ctx context.Context, set owned.Set, plane *controlplanev1.NestedControlPlane) error {
	var pending corev1.ConfigMap
	if err := set.Host.Live.Get(ctx, requestsKey(set.Host), &pending); client.IgnoreNotFound(err) != nil {
		return err
	}
	if pending.Data[string(set.Cluster.ID())] != "" {
		return report.Waiting("InUse", "it has just been asked for")
	}
	var (
		latest controlplanev1.NestedControlPlane
		told   tenant.Activity
	)
	state, _, err := statesecret.Read(ctx, set)
	if err == nil && !state.Asleep {
		told, err = AskAgents(ctx, set)
	}
	if err := errors.Join(err, set.Host.Live.Get(ctx, client.ObjectKeyFromObject(plane), &latest)); err != nil {
		return err
	}
	if isUsedSince(plane.Status, &latest, state.LastUse(told), state.Idle.WakeRequest) {
		return report.Waiting("InUse", "it has just been used")
	}
	return nil
}

// isUsedSince reports whether a status lacks the last use, a wake request other than the counted one, or an edit.
func isUsedSince(
	status controlplanev1.NestedControlPlaneStatus, latest *controlplanev1.NestedControlPlane, last controlplanev1.Activity, counted string,
) bool {
	request := latest.Annotations[controlplanev1.WakeAnnotation]
	isRequested := request != "" && request != counted
	return !last.Time.Equal(&status.LastActivity.Time) || isRequested || latest.Generation != status.ObservedGeneration
}
