// Package workload builds the pods of a tenant's control plane, which all pass restricted Pod Security,
// and explains why one is not ready.
package workload

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

const (
	nonRootUser = 65532
	// InputsAnnotation rolls a pod when something changes that it reads only at start.
	InputsAnnotation = tenant.Domain + "/inputs"
	// AuthorityAnnotation says with which step of a CA rotation a pod started.
	AuthorityAnnotation = tenant.Domain + "/authority"
	// VersionAnnotation is on a pod, whose image a host webhook may have pinned to a digest.
	VersionAnnotation = tenant.Domain + "/version"
	// FilesPath is where a pod finds its Files.
	FilesPath = "/etc/nestling"
)

// Pod describes the one-container pod of a component.
type Pod struct {
	Component tenant.Component
	Container corev1.Container
	// Files appear under FilesPath.
	Files []corev1.VolumeProjection
	// Inputs are the values whose change must restart the pod.
	Inputs []string
	// Authority is the stamp of the cluster CA, for a pod that uses it.
	Authority string
	// BindsLowPorts is for a program with that file capability. The kernel starts it only if the pod allows that.
	BindsLowPorts bool
	// Proxy is the way out, if there is one.
	Proxy *infrav1.Proxy
}

// Template returns the pod, locked down and without a host token.
func (p Pod) Template(set owned.Set, settings controlplanev1.NestedControlPlaneSettings) corev1.PodTemplateSpec {
	container := Restricted(p.Container)
	container.Name = string(p.Component)
	if p.BindsLowPorts {
		container.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}
	}
	container.VolumeMounts = append(container.VolumeMounts, FilesMount("files"))
	spec := RestrictedPod(container, set.Host.AssignsUsers)
	spec.Volumes = []corev1.Volume{FilesVolume("files", p.Files)}
	spec.NodeSelector, spec.Tolerations = labels.Merge(settings.Placement.NodeSelector, spec.NodeSelector), settings.Placement.Tolerations
	spec.PriorityClassName = tenant.ControlPlanePriority
	spec.TopologySpreadConstraints = spread(set.Cluster.Selector(p.Component))
	for _, secret := range settings.ImagePullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference{Name: secret.Name})
	}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      labels.Merge(set.Labels(), set.Cluster.Selector(p.Component)),
			Annotations: map[string]string{InputsAnnotation: tenant.Hash(strings.Join(p.Inputs, "\x00")), AuthorityAnnotation: p.Authority},
		},
		Spec: spec,
	}
	useProxy(&template, p.Proxy)
	return template
}

// FilesVolume returns a volume with these files.
func FilesVolume(name string, files []corev1.VolumeProjection) corev1.Volume {
	projected := &corev1.ProjectedVolumeSource{Sources: files, DefaultMode: new(int32(0o440))}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: projected}}
}

// FilesMount shows a container that volume under FilesPath.
func FilesMount(name string) corev1.VolumeMount {
	return corev1.VolumeMount{Name: name, MountPath: FilesPath, ReadOnly: true}
}

// Restricted returns the container without privileges or a writable root.
func Restricted(container corev1.Container) corev1.Container {
	container.TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	container.SecurityContext = &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		ReadOnlyRootFilesystem:   new(true),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
	return container
}

// RestrictedPod returns a pod that runs the container on Linux as a user other than root, without a host token.
func RestrictedPod(container corev1.Container, hostAssignsUser bool) corev1.PodSpec {
	var user *int64
	if !hostAssignsUser {
		user = new(int64(nonRootUser))
	}
	return corev1.PodSpec{
		Containers:                   []corev1.Container{container},
		NodeSelector:                 map[string]string{corev1.LabelOSStable: string(corev1.Linux)},
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:        new(true),
			RunAsUser:           user,
			RunAsGroup:          user,
			FSGroup:             user,
			FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

// Deployment returns the Deployment of a component.
func Deployment(set owned.Set, component tenant.Component, replicas int32, template corev1.PodTemplateSpec) *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: set.Meta(set.Cluster.ObjectName(component)),
		Spec: appsv1.DeploymentSpec{
			Replicas:             &replicas,
			RevisionHistoryLimit: new(int32(1)),
			Selector:             &metav1.LabelSelector{MatchLabels: set.Cluster.Selector(component)},
			Template:             template,
		},
	}
}

// Probed returns the container with startup, readiness and liveness probes.
func Probed(container corev1.Container, scheme corev1.URIScheme, port int32, readyPath, livePath string) corev1.Container {
	probe := func(path string, period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Scheme: scheme, Port: intstr.FromInt32(port), Path: path}},
			PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 5,
		}
	}
	// The kubelet checks readiness as soon as the startup probe passes, so only that one need be frequent.
	container.StartupProbe = probe(readyPath, 1, 600)
	container.ReadinessProbe = probe(readyPath, 10, 3)
	container.LivenessProbe = probe(livePath, 60, 3)
	return container
}

// Args returns a sorted command line of default flags, followed by the user's, which replace defaults
// of the same name.
func Args(defaults map[string]string, extra []controlplanev1.Arg) []string {
	var args []string
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		if !slices.ContainsFunc(extra, func(arg controlplanev1.Arg) bool { return arg.Name == name }) {
			args = append(args, "--"+name+"="+defaults[name])
		}
	}
	for _, arg := range extra {
		// The kubelet expands $(NAME) in arguments.
		args = append(args, "--"+arg.Name+"="+strings.ReplaceAll(arg.Value, "$", "$$"))
	}
	return args
}

// FieldEnv returns a variable that holds a field of the pod.
func FieldEnv(name, path string) corev1.EnvVar {
	source := &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path}
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: source}}
}

// Image returns the image of an official program in the control plane's repository.
func Image(settings controlplanev1.NestedControlPlaneSettings, name, tag string) string {
	return string(settings.ImageRepository) + "/" + name + ":" + tag
}

// ConfigFiles projects every key of a ConfigMap.
func ConfigFiles(name string) corev1.VolumeProjection {
	return corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: name}}}
}

// SecretFile projects one key of a Secret.
func SecretFile(name, key, path string) corev1.VolumeProjection {
	return corev1.VolumeProjection{Secret: &corev1.SecretProjection{
		LocalObjectReference: corev1.LocalObjectReference{Name: name}, Items: []corev1.KeyToPath{{Key: key, Path: path}},
	}}
}

func spread(pods map[string]string) (constraints []corev1.TopologySpreadConstraint) {
	for _, key := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		constraints = append(constraints, corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: &metav1.LabelSelector{MatchLabels: pods},
			// Otherwise the pods that a rollout is about to remove would push the new ones together.
			MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
		})
	}
	return constraints
}
