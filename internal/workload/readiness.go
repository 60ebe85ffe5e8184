package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

const (
	usualStart     = 30 * time.Second
	crashingReason = "Crashing"
)

// ImageUnavailableReason is the reason for a pod whose image cannot be pulled.
const ImageUnavailableReason = "ImageUnavailable"

// ErrNoAPIServer is why the other components wait.
var ErrNoAPIServer = report.Waiting("WaitingForAPIServer", "waiting for the API server")

// RolledOut reports whether every pod of a Deployment is ready and matches its spec.
func RolledOut(deployment *appsv1.Deployment) bool {
	status, wanted := deployment.Status, *deployment.Spec.Replicas
	return status.ObservedGeneration == deployment.Generation &&
		status.Replicas == wanted && status.UpdatedReplicas == wanted && status.ReadyReplicas == wanted
}

// Available returns nil if a pod of the Deployment is ready, and otherwise why none is.
func Available(ctx context.Context, set owned.Set, component tenant.Component, deployment *appsv1.Deployment) error {
	if deployment.Status.ReadyReplicas > 0 {
		return nil
	}
	return WhyUnavailable(ctx, set, component, deployment)
}

// WhyUnavailable is WhyNotReady for a Deployment, which knows of a pod that the host refuses.
func WhyUnavailable(ctx context.Context, set owned.Set, component tenant.Component, deployment *appsv1.Deployment) error {
	if refusal := WhyRefused(component, deployment); refusal != nil {
		return refusal
	}
	return WhyNotReady(ctx, set, component, deployment)
}

// WhyRefused returns nil unless the host refuses a Deployment's pod.
func WhyRefused(component tenant.Component, deployment *appsv1.Deployment) error {
	for _, condition := range deployment.Status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return report.Waiting("PodRefused", "the host refuses the %s pod: %s", component, condition.Message)
		}
	}
	return nil
}

// WhyNotReady says what keeps the pods of a component's workload from being ready.
func WhyNotReady(ctx context.Context, set owned.Set, component tenant.Component, workload client.Object) error {
	pods, err := Pods(ctx, set, component)
	if err != nil {
		return err
	}
	if problem := FirstProblem(ctx, set.Host, pods); problem != nil {
		return problem
	}
	if len(pods) == 0 {
		if warning := LastWarning(ctx, set.Host.Live, workload); warning != "" {
			return report.Waiting("PodRefused", "the host refuses the %s pod: %s", component, warning)
		}
	}
	return report.Waiting("Starting", "waiting for the %s pod to be ready", component)
}

// PodProblem returns what is wrong with a pod, or nothing if it is merely starting.
func PodProblem(pod *corev1.Pod) (reason, problem string) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return "Unschedulable", "cannot be scheduled: " + condition.Message
		}
	}
	for _, container := range statusesOf(pod) {
		if reason, problem := containerProblem(container); problem != "" {
			return reason, problem
		}
	}
	return "", ""
}

func containerProblem(container corev1.ContainerStatus) (reason, problem string) {
	waiting, exit := container.State.Waiting, container.State.Terminated
	if waiting != nil {
		exit = container.LastTerminationState.Terminated
	}
	switch {
	case waiting != nil && (waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing"):
	case waiting != nil && strings.Contains(waiting.Reason, "Image"):
		return ImageUnavailableReason, fmt.Sprintf("cannot pull the image %s: %s", container.Image, waiting.Message)
	// Depending on how far it got, the runtime says this itself or writes it into the container's log.
	case exit != nil && (exit.Reason == "StartError" || strings.HasPrefix(exit.Message, "exec ")):
		return "ImageCannotStart", fmt.Sprintf("cannot start the image %s: %s", container.Image, lastLine(exit.Message))
	case exit != nil && (exit.ExitCode != 0 || waiting != nil):
		return crashingReason, describeExit(exit)
	case waiting != nil:
		return "CannotStart", "cannot start: " + waiting.Message
	}
	return "", ""
}

func describeExit(exit *corev1.ContainerStateTerminated) string {
	why := cmp.Or(lastLine(exit.Message), exit.Reason)
	if exit.Reason == "OOMKilled" {
		// The last line of its log says nothing about that.
		why = "OOMKilled; raise its resources.limits.memory"
	}
	return fmt.Sprintf("exits with code %d: %s", exit.ExitCode, why)
}

// FirstProblem returns what is wrong with the first of these pods that is not merely starting, or nil.
func FirstProblem(ctx context.Context, host *owned.Host, pods []corev1.Pod) error {
	for _, pod := range pods {
		// How a pod on its way out has ended says nothing about its successor.
		if pod.DeletionTimestamp != nil {
			continue
		}
		reason, problem := PodProblem(&pod)
		if problem == "" && pod.Status.Phase == corev1.PodPending && host.Clock.Since(pod.CreationTimestamp.Time) > usualStart {
			// Only an Event tells of a volume that does not mount, or of a sandbox that cannot be made.
			if warning := LastWarning(ctx, host.Live, &pod); warning != "" {
				reason, problem = "CannotStart", "has not started: "+warning
			}
		}
		if reason == ImageUnavailableReason {
			problem += "; check the NestedControlPlane's spec.version, spec.imageRepository and spec.imagePullSecrets"
		}
		if problem != "" {
			return report.Waiting(reason, "pod %s %s", pod.Name, problem)
		}
	}
	return nil
}

// LastWarning returns the message of the newest warning Event about an object, if there is one to be had.
func LastWarning(ctx context.Context, host client.Reader, object client.Object) string {
	var events corev1.EventList
	about := client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "type": corev1.EventTypeWarning}
	if err := host.List(ctx, &events, client.InNamespace(object.GetNamespace()), about); err != nil {
		return ""
	}
	var last corev1.Event
	for _, event := range events.Items {
		if !event.LastTimestamp.Before(&last.LastTimestamp) {
			last = event
		}
	}
	return last.Message
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

// Pods returns a component's pods, without the evicted ones that stay behind.
func Pods(ctx context.Context, set owned.Set, component tenant.Component) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := set.Host.List(ctx, &pods, client.InNamespace(set.Cluster.Namespace), client.MatchingLabels(set.Cluster.Selector(component)))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	}), err
}

// AwaitStopped returns nil once these components have no pods, and are to have none.
func AwaitStopped(ctx context.Context, set owned.Set, components ...tenant.Component) error {
	for _, component := range components {
		name := client.ObjectKey{Namespace: set.Cluster.Namespace, Name: set.Cluster.ObjectName(component)}
		deployment, members := &appsv1.Deployment{}, &appsv1.StatefulSet{}
		pods, err := Pods(ctx, set, component)
		for _, workload := range []client.Object{deployment, members} {
			err = errors.Join(err, client.IgnoreNotFound(set.Host.Get(ctx, name, workload)))
		}
		if err != nil {
			return err
		}
		if len(pods) > 0 || ptr.Deref(deployment.Spec.Replicas, 0)+ptr.Deref(members.Spec.Replicas, 0) > 0 {
			return report.Waiting("Stopping", "waiting for the %s to stop", component)
		}
	}
	return nil
}

// IsReady reports whether a pod serves, and is not on its way out.
func IsReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(condition corev1.PodCondition) bool {
		return condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue
	})
}
