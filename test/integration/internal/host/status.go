package host

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// report sets the pod's phase, and the state of its main containers.
func (p *pod) report(ctx context.Context, phase corev1.PodPhase, ready bool, exit *corev1.ContainerStateTerminated) {
	p.editStatus(ctx, func(status *corev1.PodStatus) {
		state := corev1.ContainerState{Terminated: exit}
		switch {
		case phase == corev1.PodPending && len(status.ContainerStatuses) == 0:
			state.Waiting = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}
		case phase == corev1.PodPending:
			return
		case exit == nil:
			state.Running = &corev1.ContainerStateRunning{StartedAt: metav1.Now()}
		}
		status.Phase, status.ContainerStatuses = phase, nil
		for _, container := range p.Spec.Containers {
			status.ContainerStatuses = append(status.ContainerStatuses, p.containerStatus(container, ready, state))
		}
	})
}

func (p *pod) containerStatus(container corev1.Container, ready bool, state corev1.ContainerState) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Started: &ready, Ready: ready, State: state}
	if state.Waiting == nil {
		status.ContainerID = fmt.Sprint("test://", p.UID, container.Name)
	}
	return status
}

// editStatus adds the pod's address and conditions to a change.
func (p *pod) editStatus(ctx context.Context, change func(*corev1.PodStatus)) {
	_ = retry(ctx, func() error {
		current := &corev1.Pod{}
		if err := p.host.Get(ctx, client.ObjectKeyFromObject(p), current); err != nil || current.UID != p.UID {
			return err
		}
		before, status := current.Status.DeepCopy(), &current.Status
		change(status)
		if equality.Semantic.DeepEqual(before, status) {
			return nil
		}
		readiness, isNotReady := corev1.ConditionTrue, func(container corev1.ContainerStatus) bool { return !container.Ready }
		all := slices.Concat(status.InitContainerStatuses, status.ContainerStatuses)
		if len(status.ContainerStatuses) == 0 || slices.ContainsFunc(all, isNotReady) {
			readiness = corev1.ConditionFalse
		}
		status.StartTime, status.PodIP, status.PodIPs = &current.CreationTimestamp, p.ip.String(), []corev1.PodIP{{IP: p.ip.String()}}
		status.Conditions = []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionTrue},
			{Type: corev1.PodReady, Status: readiness, LastTransitionTime: metav1.Now()},
		}
		return p.host.Status().Update(ctx, current)
	})
}
