package translate

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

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

// allowedAnnotations are the only annotations of a tenant's pod that reach the host as they are.
var allowedAnnotations = []string{
	"kubectl.kubernetes.io/default-container", "kubectl.kubernetes.io/default-logs-container",
	"kubernetes.io/ingress-bandwidth", "kubernetes.io/egress-bandwidth",
}

// Surroundings are the tenant's other objects that shape a pod.
type Surroundings struct {
	Namespaces []*corev1.Namespace
	Policies   []*networkingv1.NetworkPolicy
	// Nodes are those to which the tenant has given labels, taints, resources or a cordon.
	Nodes []*corev1.Node
	DNSIP string
	// DrainOverdue is set once the pod's node has been cordoned for longer than the tenant may block a drain.
	DrainOverdue bool
}

// Pod returns the host pod that runs a tenant's pod, or a Refusal that names the field at fault.
func (t Tenant) Pod(source *corev1.Pod, around Surroundings) (*corev1.Pod, error) {
	pod := &corev1.Pod{ObjectMeta: t.podMeta(source), Spec: *source.Spec.DeepCopy()}
	if room := maxNamespaceAndPodName - len(pod.Namespace); len(pod.Name) > room {
		why := fmt.Sprintf("the host can run pods of this namespace with names of up to %d characters; shorten it", room)
		return nil, &Refusal{"metadata.name", why}
	}
	spec := &pod.Spec
	claimEphemeralVolumes(pod)
	if err := ScreenSpec(spec); err != nil {
		return nil, err
	}
	if err := t.checkImages(spec); err != nil {
		return nil, err
	}
	if err := checkConfinement(source, around.Nodes); err != nil {
		return nil, err
	}
	if placement := obeyNodes(spec, around.Nodes); placement != "" {
		pod.Annotations[placementAnnotation] = placement
	}
	t.schedule(spec, source, around.Namespaces)
	if err := t.impose(spec); err != nil {
		return nil, err
	}
	pod.ObjectMeta = t.WithControlLabels(pod, source, around).ObjectMeta
	t.connect(spec, source, around)
	visitReferences(spec, func(_ Kind, name *string, _ bool) { *name = CopyName(*name) })
	addVariables(spec, source)
	visitFieldRefs(spec, redirectToAnnotation)
	redirectUnsetRequests(spec, source)
	projectTokens(spec, source.Name)
	spec.ServiceAccountName = tenant.WorkloadAccount
	spec.AutomountServiceAccountToken = new(false)
	t.defaultResources(spec)
	err := t.addSetup(pod, source)
	if slices.ContainsFunc(containers(spec), t.needsPullSecret) {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: tenant.PullSecret})
	}
	for _, name := range t.Limits.PullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return pod, err
}

func (t Tenant) needsPullSecret(container *corev1.Container) bool {
	return slices.Contains(t.PrivateRepositories, tenant.Repository(container.Image))
}

// WithMetadata returns a host pod with its source's present labels and annotations. It shares the rest with the original.
func (t Tenant) WithMetadata(source, current *corev1.Pod) *corev1.Pod {
	pod, wanted := *current, t.podMeta(source)
	wanted.Annotations[specAnnotation] = current.Annotations[specAnnotation]
	pod.Labels, pod.Annotations = replaceOurs(current.Labels, wanted.Labels), replaceOurs(current.Annotations, wanted.Annotations)
	return &pod
}

// UpdatedPod returns a host pod with the images and the deadline that its source has changed since it was made.
func (t Tenant) UpdatedPod(source, current *corev1.Pod) *corev1.Pod {
	wanted := hashOfMutableFields(source)
	if current.Annotations[specAnnotation] == wanted {
		return current
	}
	pod := current.DeepCopy()
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, specAnnotation, wanted)
	pod.Spec.ActiveDeadlineSeconds = source.Spec.ActiveDeadlineSeconds
	for _, original := range containers(&source.Spec) {
		if container := containerNamed(&pod.Spec, original.Name); container != nil && !isDebugger(&pod.Spec, container) {
			container.Image = original.Image
		}
	}
	return pod
}

func (t Tenant) podMeta(source *corev1.Pod) metav1.ObjectMeta {
	meta := t.Meta(source, source.Name)
	maps.Copy(meta.Labels, HostLabels(source.Labels))
	maps.Copy(meta.Annotations, downwardValues(source))
	for key, value := range source.Annotations {
		if slices.Contains(allowedAnnotations, key) {
			meta.Annotations[key] = value
		}
	}
	meta.Annotations[specAnnotation] = hashOfMutableFields(source)
	return meta
}

func hashOfMutableFields(source *corev1.Pod) string {
	mutable := fmt.Sprint(ptr.Deref(source.Spec.ActiveDeadlineSeconds, 0))
	for _, container := range containers(&source.Spec) {
		if !isDebugger(&source.Spec, container) {
			mutable += " " + container.Image
		}
	}
	return tenant.Hash(mutable)
}

// containers returns every container of a pod, for changing in place.
func containers(spec *corev1.PodSpec) []*corev1.Container {
	all := make([]*corev1.Container, 0, len(spec.InitContainers)+len(spec.Containers))
	for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	for i := range spec.EphemeralContainers {
		all = append(all, (*corev1.Container)(&spec.EphemeralContainers[i].EphemeralContainerCommon))
	}
	return all
}

// Pull is one use of an image in a pod.
type Pull struct {
	Image string
	// Policy is for changing in place.
	Policy *corev1.PullPolicy
}

// Pulls returns those of a host pod's image volumes, and of the containers that its source has too.
func Pulls(spec *corev1.PodSpec, source *corev1.Pod) (pulls []Pull) {
	for _, container := range containers(spec) {
		if containerNamed(&source.Spec, container.Name) != nil {
			pulls = append(pulls, Pull{container.Image, &container.ImagePullPolicy})
		}
	}
	for _, volume := range spec.Volumes {
		if volume.Image != nil {
			pulls = append(pulls, Pull{volume.Image.Reference, &volume.Image.PullPolicy})
		}
	}
	return pulls
}

func isDebugger(spec *corev1.PodSpec, container *corev1.Container) bool {
	return slices.ContainsFunc(spec.EphemeralContainers, func(debugger corev1.EphemeralContainer) bool {
		return debugger.Name == container.Name
	})
}

// projections returns every source of a pod's projected volumes, for changing in place.
func projections(spec *corev1.PodSpec) []*corev1.VolumeProjection {
	var all []*corev1.VolumeProjection
	for _, volume := range spec.Volumes {
		if volume.Projected != nil {
			for i := range volume.Projected.Sources {
				all = append(all, &volume.Projected.Sources[i])
			}
		}
	}
	return all
}
