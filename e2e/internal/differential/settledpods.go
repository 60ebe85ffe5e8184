package differential

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) *corev1.PodCondition {
	return find(pod.Status.Conditions, func(condition *corev1.PodCondition) bool { return condition.Type == kind })
}

func isTrue(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	condition := conditionOf(pod, kind)
	return condition != nil && condition.Status == corev1.ConditionTrue
}

func claimOf(pod *corev1.Pod) string {
	if volume := find(pod.Spec.Volumes, func(volume *corev1.Volume) bool { return volume.PersistentVolumeClaim != nil }); volume != nil {
		return volume.PersistentVolumeClaim.ClaimName
	}
	return ""
}

func (s *snapshot) pendingForPod(pod *corev1.Pod) string {
	switch {
	case pod.DeletionTimestamp != nil:
		hasStopped := hasEnded(pod) && !isRunningAnything(pod) && *pod.DeletionGracePeriodSeconds == 0
		return when(pod.Spec.NodeName != "" && !hasStopped, "is stopping")
	case hasEnded(pod):
		return when(isRunningAnything(pod) || isTrue(pod, corev1.PodReadyToStartContainers), "is stopping")
	case len(pod.Spec.SchedulingGates) > 0:
		return ""
	case pod.Spec.NodeName == "":
		scheduled := conditionOf(pod, corev1.PodScheduled)
		isRefused := scheduled != nil && scheduled.Reason != corev1.PodReasonSchedulingGated
		return when(!isRefused || !s.lacksClaim(pod), "is still to be scheduled")
	case pod.Spec.ActiveDeadlineSeconds != nil:
		return "is past its deadline"
	case len(pod.Status.ContainerStatuses) == 0:
		return "has no status"
	}
	app := pod.Status.ContainerStatuses[0]
	if app.State.Running != nil && app.Name == "app" {
		return pendingWhileRunning(pod, app)
	}
	if waiting := app.State.Waiting; waiting != nil && waiting.Reason == "CreateContainerConfigError" {
		return when(!s.lacksVariables(pod), "is still to start")
	}
	lacksFiles := (s.lacksFiles(pod) || s.lacksClaim(pod)) && !isTrue(pod, corev1.PodReadyToStartContainers)
	return when(!lacksFiles, "is still to start")
}

func isRunningAnything(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses),
		func(container corev1.ContainerStatus) bool { return container.State.Running != nil })
}

func pendingWhileRunning(pod *corev1.Pod, app corev1.ContainerStatus) string {
	isGateOpen := len(pod.Spec.ReadinessGates) == 0 || isTrue(pod, readinessGate)
	debugging := find(pod.Status.EphemeralContainerStatuses, func(c *corev1.ContainerStatus) bool { return c.State.Terminated == nil })
	switch {
	case pod.Status.ObservedGeneration != pod.Generation:
		return "has not seen its last change"
	case conditionOf(pod, corev1.PodResizeInProgress) != nil:
		return "is being resized"
	case debugging != nil || len(pod.Status.EphemeralContainerStatuses) < len(pod.Spec.EphemeralContainers):
		return "has a debugger to run"
	}
	return when(isTrue(pod, corev1.PodReady) != (isTrue(pod, corev1.ContainersReady) && isGateOpen) ||
		isTrue(pod, corev1.ContainersReady) != app.Ready, "has not followed its readiness")
}

func (s *snapshot) lacksClaim(pod *corev1.Pod) bool {
	claim := named(s.claims.Items, claimOf(pod))
	if claim == nil {
		return claimOf(pod) != ""
	}
	return claim.DeletionTimestamp != nil || claim.Status.Phase == corev1.ClaimLost
}

func (s *snapshot) lacksVariables(pod *corev1.Pod) bool {
	app := pod.Spec.Containers[0]
	fromSecret := find(app.Env, func(variable *corev1.EnvVar) bool { return variable.Name == "KEY" })
	return fromSecret != nil && s.filesOf("secret") == nil && !ptr.Deref(fromSecret.ValueFrom.SecretKeyRef.Optional, false) ||
		len(app.EnvFrom) > 0 && s.filesOf("config") == nil && !ptr.Deref(app.EnvFrom[0].ConfigMapRef.Optional, false)
}

// mounted returns the Secret and the ConfigMap that a pod mounts, each with whether it is optional.
func mounted(pod *corev1.Pod) map[string]bool {
	optional := map[string]bool{}
	for _, volume := range pod.Spec.Volumes {
		switch {
		case !slices.ContainsFunc(pod.Spec.Containers[0].VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name }):
		case volume.Secret != nil:
			optional[volume.Name] = ptr.Deref(volume.Secret.Optional, false)
		case volume.ConfigMap != nil:
			optional[volume.Name] = ptr.Deref(volume.ConfigMap.Optional, false)
		}
	}
	return optional
}

func (s *snapshot) lacksFiles(pod *corev1.Pod) bool {
	for name, optional := range mounted(pod) {
		if !optional && s.filesOf(name) == nil {
			return true
		}
	}
	return false
}

// filesOf returns the data of the Secret or ConfigMap of that name, or nil.
func (s *snapshot) filesOf(name string) map[string]string {
	if configMap := named(s.configMaps.Items, name); configMap != nil {
		return configMap.Data
	}
	secret := named(s.secrets.Items, name)
	if secret == nil {
		return nil
	}
	files := map[string]string{}
	for key, value := range secret.Data {
		files[key] = string(value)
	}
	return files
}

func (s *snapshot) pendingInside(pod *corev1.Pod) string {
	inside, app := s.inside[pod.Name], appStatus(pod)
	switch {
	case inside == nil:
		return ""
	case inside["own starts"] != fmt.Sprint(app.RestartCount+1) && !s.hasRebooted || inside["own image"] != pod.Spec.Containers[0].Image:
		return "is restarting"
	case inside["own ready"] != fmt.Sprint(app.Ready):
		return "has not been probed"
	}
	return when(s.hasStaleFiles(pod), "has old files")
}

func (s *snapshot) hasStaleFiles(pod *corev1.Pod) bool {
	inside := s.inside[pod.Name]
	if inside == nil {
		return false
	}
	for name, optional := range mounted(pod) {
		files := s.filesOf(name)
		for _, key := range []string{"key", "more"} {
			if (files != nil || optional) && inside["file /"+name+"/"+key] != files[key] {
				return true
			}
		}
	}
	shows := func(file, key string, values map[string]string) bool {
		_, after, isShown := strings.Cut(inside["file /downward/"+file], key+`="`)
		value, isSet := values[key]
		return isShown == isSet && strings.HasPrefix(after, value)
	}
	return !shows("labels", "app", pod.Labels) || !shows("annotations", "note", pod.Annotations)
}
