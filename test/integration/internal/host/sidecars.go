package host

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

func isSidecar(container corev1.Container) bool { return container.RestartPolicy != nil }

func (p *pod) sidecars() []corev1.Container {
	return slices.DeleteFunc(slices.Clone(p.Spec.InitContainers), func(container corev1.Container) bool { return !isSidecar(container) })
}

// seenBy returns the pod with a root of the sidecar's own, since it may mount other volumes at the same paths.
func (p *pod) seenBy(sidecar corev1.Container) *pod {
	own := *p
	own.root += "/" + sidecar.Name
	return &own
}

// runSidecars keeps them running in the background until the context ends. It returns once each has been ready.
func (p *pod) runSidecars(ctx context.Context, background *sync.WaitGroup) {
	for _, sidecar := range p.sidecars() {
		starting, started := context.WithCancel(ctx)
		background.Go(func() {
			restarts := int32(0)
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				p.reportSidecar(ctx, sidecar, restarts, false, nil)
				err := p.seenBy(sidecar).runProbed(ctx, sidecar, func(ctx context.Context) {
					p.reportSidecar(ctx, sidecar, restarts, true, nil)
					started()
				})
				p.reportSidecar(ctx, sidecar, restarts, false, exitOf(err))
				restarts++
			}, time.Second)
		})
		<-starting.Done()
	}
}

func (p *pod) reportSidecar(
	ctx context.Context, sidecar corev1.Container, restarts int32, ready bool, exit *corev1.ContainerStateTerminated,
) {
	p.editStatus(ctx, func(status *corev1.PodStatus) {
		reported := p.containerStatus(sidecar, ready, corev1.ContainerState{Terminated: exit})
		if exit == nil {
			reported.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.Now()}
		}
		reported.RestartCount = restarts
		isOld := func(old corev1.ContainerStatus) bool { return old.Name == sidecar.Name }
		status.InitContainerStatuses = append(slices.DeleteFunc(status.InitContainerStatuses, isOld), reported)
	})
}
