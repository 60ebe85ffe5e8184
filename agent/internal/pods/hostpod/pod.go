// Package hostpod turns a tenant's pod into the host pod that runs it, and that pod's status back. It is pure.
package hostpod

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

const (
	// RefreshAnnotation is changed to make the kubelet read a pod's Secrets and ConfigMaps again.
	RefreshAnnotation = tenant.Domain + "/refreshed"
	// specAnnotation records which of the tenant's mutable fields a host pod was given. Comparing the
	// fields themselves would fight with a host webhook that rewrites images.
	specAnnotation = tenant.Domain + "/spec"
	// The kubelet names a log folder namespace_pod_uid, in 255 bytes.
	maxNamespaceAndPodName = 255 - len("__") - 36
)

// Surroundings are the tenant's other objects that shape a pod.
type Surroundings struct {
	Namespaces []*corev1.Namespace
	Policies   []*networkingv1.NetworkPolicy
	// Nodes are those to which the tenant has given labels, taints, resources or a cordon.
	Nodes []*corev1.Node
	DNSIP string
	// DrainOverdue is set once the pod's node has been cordoned for longer than the tenant may block a drain.
	DrainOverdue bool
	Run          Run
}

// For returns the host pod that runs a tenant's pod, or a Refusal that names the field at fault.
func For(settings translate.Tenant, source *corev1.Pod, around Surroundings) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: podMeta(settings, source), Spec: *source.Spec.DeepCopy()}
	if room := maxNamespaceAndPodName - len(pod.Namespace); len(pod.Name) > room {
		why := fmt.Sprintf("the host can run pods of this namespace with names of up to %d characters; shorten it", room)
		return nil, translate.Refuse("metadata.name", why)
	}
	spec := &pod.Spec
	claimEphemeralVolumes(pod)
	if err := translate.ScreenSpec(spec); err != nil {
		return nil, err
	}
	if err := checkImages(settings, spec); err != nil {
		return nil, err
	}
	if err := checkConfinement(source, around.Nodes); err != nil {
		return nil, err
	}
	if around.Run != FirstRun {
		recordRuns(pod, source)
	}
	if around.Run == RestartAnywhere {
		around.Nodes = preferNode(spec, around.Nodes)
	}
	if placement := applyOwnNodes(spec, around.Nodes); placement != "" {
		pod.Annotations[placementAnnotation] = placement
	}
	schedule(settings, spec, source, around.Namespaces)
	if err := applyLimits(settings.Limits, spec); err != nil {
		return nil, err
	}
	pod.ObjectMeta = WithControlLabels(settings.Limits, pod, source, around).ObjectMeta
	setDNS(settings, spec, source, around)
	visitReferences(spec, func(_ translate.Kind, name *string, _ bool) { *name = translate.CopyName(*name) })
	addVariables(spec, source)
	visitFieldRefs(spec, redirectToAnnotation)
	redirectUnsetRequests(spec, source)
	projectTokens(spec, source.Name)
	spec.ServiceAccountName = tenant.WorkloadAccount
	spec.AutomountServiceAccountToken = new(false)
	defaultResources(settings.Limits, spec)
	if err := addSetup(settings, pod, source); err != nil {
		return nil, err
	}
	addPullSecrets(settings.Config, spec)
	return pod, nil
}

// addPullSecrets adds the login for Nestling's own images, if the pod has one of them, and those that the host shares.
func addPullSecrets(config tenant.Config, spec *corev1.PodSpec) {
	isPrivate := func(container *corev1.Container) bool {
		return slices.Contains(config.PrivateRepositories, tenant.Repository(container.Image))
	}
	if slices.ContainsFunc(containers(spec), isPrivate) {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: tenant.PullSecret})
	}
	for _, name := range config.Limits.PullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
}
