package differential

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// note records one fact about an object.
type note func(format string, args ...any)

// madeUp are the values that differ between any two clusters: addresses, UIDs, hashes and random names.
var madeUp = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|[0-9a-f]{8}-[0-9a-f-]{27}|\b(deployment|daemonset|job|kube-api-access)-[a-z0-9-]+`)

// facts returns a sorted line for each thing that a user sees.
func (s *snapshot) facts() (facts []string) {
	for _, object := range s.objects() {
		subject := subjectOf(object)
		s.describe(object, func(format string, args ...any) {
			fact := strings.ReplaceAll(fmt.Sprintf(format, args...), s.namespace, "$NS")
			facts = append(facts, subject+" "+madeUp.ReplaceAllString(fact, "…"))
		})
	}
	facts = append(facts, fmt.Sprintf("namespace deleted: %t, gone: %t", s.deleted, s.gone))
	slices.Sort(facts)
	return facts
}

func subjectOf(object client.Object) string {
	name := cmp.Or(object.GetLabels()["role"], object.GetLabels()[discoveryv1.LabelServiceName], object.GetName())
	if volume, ok := object.(*corev1.PersistentVolume); ok {
		name = volume.Spec.ClaimRef.Name
	}
	return strings.ToLower(reflect.TypeOf(object).Elem().Name()) + "/" + name
}

func (s *snapshot) describe(object client.Object, note note) {
	if slice, ok := object.(*discoveryv1.EndpointSlice); ok {
		s.describeEndpoints(slice, note) // How the endpoints are spread over slices is left to chance.
		return
	}
	var owners []string
	for _, owner := range object.GetOwnerReferences() {
		owners = append(owners, owner.Kind)
	}
	note("deleted: %t, held: %t, owners: %v", object.GetDeletionTimestamp() != nil, isHeld(object), owners)
	switch object := object.(type) {
	case *corev1.Pod:
		s.describePod(object, note)
	case *corev1.Service:
		s.describeService(object, note)
	case *corev1.PersistentVolumeClaim:
		note("%s, size %s, modes %v, has a volume: %t", object.Status.Phase, object.Status.Capacity.Storage(), object.Status.AccessModes,
			object.Spec.VolumeName != "")
	case *corev1.PersistentVolume:
		note("%s, policy %s, size %s, class %s", object.Status.Phase, object.Spec.PersistentVolumeReclaimPolicy,
			object.Spec.Capacity.Storage(), object.Spec.StorageClassName)
	case *appsv1.Deployment:
		note("ready: %d of %d", object.Status.ReadyReplicas, *object.Spec.Replicas)
	case *appsv1.StatefulSet:
		note("ready: %d of %d", object.Status.ReadyReplicas, *object.Spec.Replicas)
	case *appsv1.DaemonSet:
		note("ready: %d of %d", object.Status.NumberReady, object.Status.DesiredNumberScheduled)
	case *batchv1.Job:
		note("succeeded: %d, failed: %d", object.Status.Succeeded, object.Status.Failed)
	}
}

func isHeld(object client.Object) bool { return slices.Contains(object.GetFinalizers(), finalizer) }

func (s *snapshot) describePod(pod *corev1.Pod, note note) {
	status := pod.Status
	if pod.DeletionTimestamp != nil && pod.Spec.NodeName == "" {
		return // A periodic sweep marks such a pod as failed, at a time of its own.
	}
	note("phase: %s %s", status.Phase, status.Reason)
	note("node: %q, started: %t, class: %s", pod.Spec.NodeName, status.StartTime != nil, status.QOSClass)
	if !hasEnded(pod) { // Whether an ended pod keeps its address is a race in the kubelet.
		note("addresses: %v on %v", status.PodIPs, status.HostIPs)
	}
	if pod.Spec.NodeName != "" && !hasEnded(pod) {
		note("has seen its generation: %t", status.ObservedGeneration == pod.Generation)
	}
	for _, condition := range status.Conditions {
		note("condition %s: %s %s", condition.Type, condition.Status, condition.Reason)
	}
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses) {
		note("container %s: %s, ready: %t, restarts: %d", container.Name, stateOf(container.State), container.Ready, container.RestartCount)
		if container.State.Running == nil {
			continue
		}
		if resources := container.Resources; resources != nil {
			note("container %s requests %s and %s, limited to %s and %s", container.Name,
				resources.Requests.Cpu(), resources.Requests.Memory(), resources.Limits.Cpu(), resources.Limits.Memory())
		}
		for _, mount := range container.VolumeMounts {
			note("container %s mounts %s at %s", container.Name, mount.Name, mount.MountPath)
		}
	}
	for name, value := range s.inside[pod.Name] {
		note("%s=%s", name, hashLabel.ReplaceAllString(value, ""))
	}
}

var hashLabel = regexp.MustCompile(`(pod-template-hash|controller-revision-hash)="[^"]*" ?`)

func stateOf(state corev1.ContainerState) string {
	switch {
	case state.Running != nil:
		return "running"
	case state.Waiting != nil:
		return "waiting " + state.Waiting.Reason
	case state.Terminated != nil:
		return fmt.Sprintf("ended %s %d", state.Terminated.Reason, state.Terminated.ExitCode)
	}
	return "unknown"
}

func (s *snapshot) describeService(service *corev1.Service, note note) {
	note("type %s, address %q, balancers: %d, health port: %t", service.Spec.Type, service.Spec.ClusterIP,
		len(service.Status.LoadBalancer.Ingress), service.Spec.HealthCheckNodePort != 0)
	for _, port := range service.Spec.Ports {
		note("port %d has a node port: %t", port.Port, port.NodePort != 0)
	}
	for _, condition := range service.Status.Conditions {
		note("condition %s: %s", condition.Type, condition.Status)
	}
	for way := range s.answers[service.Name] {
		note("is answered %s by %s", way, s.whoAnswers(service, way))
	}
}

const (
	nobody    = "nobody"
	aBackend  = "one of its endpoints"
	aStranger = "a pod that is no endpoint"
)

func (s *snapshot) whoAnswers(service *corev1.Service, way string) string {
	roles, _ := s.backends(service)
	switch namespace, role, answered := strings.Cut(s.answers[service.Name][way], " "); {
	case !answered || s.hasRebooted && strings.HasPrefix(s.answers[service.Name][way], "This site was asleep"):
		return nobody
	case namespace == s.namespace && slices.Contains(roles, role):
		return aBackend
	}
	return aStranger
}

func (s *snapshot) describeEndpoints(slice *discoveryv1.EndpointSlice, note note) {
	for _, endpoint := range slice.Endpoints {
		if pod := s.podAt(endpoint.Addresses[0]); pod != nil {
			note("has %s, ready: %t", pod.Labels["role"], isReady(endpoint))
		}
	}
}
