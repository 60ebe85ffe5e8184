package netprobe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/workload"
)

const pollInterval = 500 * time.Millisecond

type prober struct {
	host *owned.Host
	// self is the manager's pod.
	self  client.ObjectKey
	image string
}

// Register adds the controller that probes the host whenever the stored result is old or missing.
func Register(manager ctrl.Manager, host *owned.Host, self client.ObjectKey, image string) error {
	atStart := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		queue.Add(ctrl.Request{})
		return nil
	})
	return ctrl.NewControllerManagedBy(manager).Named("network-probe").WatchesRawSource(atStart).
		Watches(&corev1.ConfigMap{}, clusters.EnqueueOne, Changes(self.Namespace)).Complete(prober{host, self, image})
}

// Changes narrows a watch of ConfigMaps to changes of what the probes have shown.
func Changes(namespace string) builder.Predicates {
	isRecord := func(object client.Object) bool { return object.GetNamespace() == namespace && object.GetName() == Name }
	return builder.WithPredicates(predicate.NewPredicateFuncs(isRecord), predicate.Funcs{UpdateFunc: func(update event.UpdateEvent) bool {
		was, is := parse(update.ObjectOld.(*corev1.ConfigMap)), parse(update.ObjectNew.(*corev1.ConfigMap))
		was.Time, was.Failures = is.Time, is.Failures
		return was != is
	}})
}

func (p prober) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	last, err := Read(ctx, p.host.Live, p.self.Namespace)
	if err != nil {
		return ctrl.Result{}, err
	}
	if left := last.due().Sub(p.host.Clock.Now()); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	var seen observation
	seen.problem = p.probe(ctx, &seen)
	result := last.after(seen, p.host.Clock.Now().UTC())
	content, _ := json.Marshal(result) // It has only plain values.
	record := corev1apply.ConfigMap(Name, p.self.Namespace).WithLabels(owned.Managed).
		WithData(map[string]string{resultKey: string(content)})
	if err := p.host.Apply(ctx, record, client.ForceOwnership); err != nil {
		return ctrl.Result{}, err
	}
	log.FromContext(ctx).Info("Probed the host's NetworkPolicies",
		"verdict", result.Verdict, "fencesAtOnce", result.FencesAtOnce, "problem", result.Problem)
	return ctrl.Result{RequeueAfter: result.due().Sub(result.Time)}, nil
}

func (p prober) probe(ctx context.Context, seen *observation) error {
	bounded, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	var manager corev1.Pod
	err := wait.PollUntilContextCancel(bounded, pollInterval, true, func(ctx context.Context) (bool, error) {
		err := p.host.Live.Get(ctx, p.self, &manager)
		return manager.Status.PodIP != "", err
	})
	if err != nil {
		return fmt.Errorf("learn the manager's address: %w", err)
	}
	if err := p.host.Apply(bounded, policy(p.self.Namespace), client.ForceOwnership); err != nil {
		return err
	}
	started := job(&manager, p.image, p.host.AssignsUsers)
	if err := p.host.Create(bounded, started); err != nil {
		return err
	}
	defer func() { _ = p.host.Delete(ctx, started, client.PropagationPolicy(metav1.DeletePropagationBackground)) }()
	err = wait.PollUntilContextCancel(bounded, pollInterval, true, func(ctx context.Context) (bool, error) {
		return p.look(ctx, started, seen)
	})
	switch {
	case wait.Interrupted(err):
		return errors.New(cmp.Or(workload.LastWarning(ctx, p.host.Live, started), "its pod has not finished in time"))
	case err != nil || !seen.FencedAt.IsZero():
		return err
	}
	var policies networkingv1.NetworkPolicyList
	if err := p.host.Live.List(ctx, &policies, client.InNamespace(p.self.Namespace)); err != nil {
		return err
	}
	return whyReachable(&manager, seen.node, policies.Items)
}

// look reports whether the Job's pod has ended, and returns an error for one that has failed or is stuck.
func (p prober) look(ctx context.Context, started *batchv1.Job, seen *observation) (ended bool, _ error) {
	var pods corev1.PodList
	// This is real time, since it is compared with a time that the pod reports.
	asked, ofJob := time.Now(), client.MatchingLabels{batchv1.ControllerUidLabel: string(started.UID)}
	if err := p.host.Live.List(ctx, &pods, client.InNamespace(started.Namespace), ofJob); err != nil || len(pods.Items) == 0 {
		return false, err
	}
	pod := &pods.Items[0]
	seen.node = pod.Spec.NodeName
	if pod.Status.PodIP == "" && pod.Status.Phase == corev1.PodPending {
		seen.lastWithoutAddress = asked
	}
	if _, problem := workload.PodProblem(pod); problem != "" {
		return false, errors.New("its pod " + problem)
	}
	for _, container := range pod.Status.ContainerStatuses {
		if exit := container.State.Terminated; exit != nil && container.Name == started.Spec.Template.Spec.Containers[0].Name {
			return true, json.Unmarshal([]byte(exit.Message), &seen.Report)
		}
	}
	return false, nil
}

// whyReachable returns nil if only a host that ignores policies would have let the probe's pod through.
func whyReachable(manager *corev1.Pod, node string, policies []networkingv1.NetworkPolicy) error {
	if manager.Spec.HostNetwork && node == manager.Spec.NodeName {
		return errors.New("its pod ran on the manager's node, whose network the manager uses and which a plugin may leave open to it; " +
			"make room on a second node that the manager's nodeSelector allows, or turn the manager's hostNetwork off")
	}
	if !slices.ContainsFunc(policies, func(found networkingv1.NetworkPolicy) bool { return found.Name == Name }) {
		return errors.New("its NetworkPolicy has been deleted")
	}
	if i := slices.IndexFunc(policies, mayOpenForbiddenPort); i >= 0 {
		return fmt.Errorf("the NetworkPolicy %q may let its pod out; leave pods with the label %s out of it",
			policies[i].Name, podLabels)
	}
	return nil
}
