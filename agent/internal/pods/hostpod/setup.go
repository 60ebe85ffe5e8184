package hostpod

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"

	"nestling.example/nestling/agent/internal/pods/podstatus"
	"nestling.example/nestling/agent/internal/translate"
)

const (
	hostsDir = "/corrected"
	// HostsCopy is where the hidden init container puts a corrected /etc/hosts.
	HostsCopy = hostsDir + "/hosts"
)

// setupLimits are what Nestling's program needs to start at all, and to start quickly.
var setupLimits = map[corev1.ResourceName]struct{ least, most resource.Quantity }{
	corev1.ResourceCPU:    {resource.MustParse("100m"), resource.MustParse("500m")},
	corev1.ResourceMemory: {resource.MustParse("64Mi"), resource.MustParse("64Mi")},
}

// hideSetup makes a host pod's status what it would be without the hidden init container.
func hideSetup(status *corev1.PodStatus, source *corev1.Pod) {
	isSetup := func(container corev1.ContainerStatus) bool { return container.Name == translate.SetupName }
	if !slices.ContainsFunc(status.InitContainerStatuses, isSetup) || containerNamed(&source.Spec, translate.SetupName) != nil {
		return
	}
	hasOwn := len(source.Spec.InitContainers) > 0
	for _, statuses := range [][]corev1.ContainerStatus{status.InitContainerStatuses, status.ContainerStatuses} {
		for i, container := range statuses {
			statuses[i].VolumeMounts = slices.DeleteFunc(container.VolumeMounts, func(mount corev1.VolumeMountStatus) bool {
				return mount.Name == translate.SetupName
			})
			if waiting := container.State.Waiting; !hasOwn && waiting != nil && waiting.Reason == "PodInitializing" {
				waiting.Reason = "ContainerCreating"
			}
		}
	}
	initialized := podstatus.Find(status.Conditions, corev1.PodInitialized)
	switch {
	case initialized == nil:
	case hasOwn:
		initialized.Message = strings.ReplaceAll(initialized.Message, "["+translate.SetupName+" ", "[")
	case initialized.Status != corev1.ConditionTrue:
		initialized.Status, initialized.Reason, initialized.Message = corev1.ConditionTrue, "", ""
	}
}

// addSetup gives a pod the hidden init container, if there is work for it. The pod's resources must have their defaults.
func addSetup(settings translate.Tenant, pod, source *corev1.Pod) error {
	spec := &pod.Spec
	setup := corev1.Container{
		Name: translate.SetupName, Image: settings.Image, ImagePullPolicy: corev1.PullIfNotPresent, Args: []string{"setup"},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(65532)), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	if settings.HostAssignsUsers {
		setup.SecurityContext.RunAsUser = nil
	}
	if settings.Limits.AwaitNetwork {
		setup.Args = append(setup.Args, "--agent="+settings.AgentIP, fmt.Sprint("--agent-is-open=", isAgentOpen(settings)))
	}
	if spec.Subdomain != "" {
		if spec.SetHostnameAsFQDN != nil && *spec.SetHostnameAsFQDN {
			return translate.Refuse("spec.setHostnameAsFQDN",
				"the host would set its own name for the pod; remove it, and use `hostname -f`")
		}
		setup.Args = append(setup.Args, pod.Namespace, source.Namespace+".svc."+settings.ServiceDomain)
		setup.VolumeMounts = []corev1.VolumeMount{{Name: translate.SetupName, MountPath: hostsDir}}
		mountCorrectedHosts(spec)
	}
	if len(setup.Args) > 1 {
		setup.Resources = setupResources(spec)
		spec.InitContainers = append([]corev1.Container{setup}, spec.InitContainers...)
		defaultResources(settings.Limits, spec)
		// Nestling's image is only for Linux.
		spec.NodeSelector = labels.Merge(labels.Set{corev1.LabelOSStable: string(corev1.Linux)}, spec.NodeSelector)
	}
	return nil
}

// isAgentOpen reports whether the agent's own address may be among those that the tenant's pods reach on every port.
func isAgentOpen(settings translate.Tenant) bool {
	address, _ := netip.ParseAddr(settings.PodIP)
	holds := func(text string) bool {
		prefix, _ := netip.ParsePrefix(text)
		return prefix.Contains(address)
	}
	return slices.ContainsFunc(settings.Limits.PrivateRanges, holds)
}

// setupResources keep the pod's class of service, and its totals too, unless its limits are too small to run Nestling.
// They stay small, since a resize does not change them.
func setupResources(spec *corev1.PodSpec) (own corev1.ResourceRequirements) {
	if spec.Resources != nil {
		return own // Those of the whole pod cover it.
	}
	own.Requests, own.Limits = corev1.ResourceList{}, corev1.ResourceList{}
	isGuaranteed := true
	for name, bounds := range setupLimits {
		var request, limit resource.Quantity
		isLimited := true
		for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
			asked, most := container.Resources.Requests[name], container.Resources.Limits[name]
			request, limit = larger(request, asked), larger(limit, most)
			isLimited, isGuaranteed = isLimited && !most.IsZero(), isGuaranteed && !most.IsZero() && asked.Equal(most)
		}
		own.Requests[name] = smaller(request, leastRequests[name])
		if isLimited {
			own.Limits[name] = smaller(larger(limit, bounds.least), bounds.most)
		}
	}
	if isGuaranteed {
		own.Requests = maps.Clone(own.Limits)
	}
	return own
}

func larger(amounts ...resource.Quantity) resource.Quantity {
	return slices.MaxFunc(amounts, compareAmounts)
}

func smaller(amounts ...resource.Quantity) resource.Quantity {
	return slices.MinFunc(amounts, compareAmounts)
}

func compareAmounts(a, b resource.Quantity) int { return a.Cmp(b) }

// The host's kubelet writes a pod's full name into /etc/hosts with the host's namespace and domain, and
// nothing in a pod's spec outranks that line. So the containers get a corrected copy.
func mountCorrectedHosts(spec *corev1.PodSpec) {
	isHostsFile := func(mount corev1.VolumeMount) bool { return mount.MountPath == "/etc/hosts" }
	for _, container := range containers(spec) {
		if !isDebugger(spec, container) && !slices.ContainsFunc(container.VolumeMounts, isHostsFile) {
			mount := corev1.VolumeMount{Name: translate.SetupName, MountPath: "/etc/hosts", SubPath: "hosts"}
			container.VolumeMounts = append(container.VolumeMounts, mount)
		}
	}
	emptyDir := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: translate.SetupName, VolumeSource: emptyDir})
}

// Hosts returns an /etc/hosts whose names in the host namespace end in the tenant's domain instead.
func Hosts(content, hostNamespace, domain string) string {
	var corrected strings.Builder
	for line := range strings.Lines(content) {
		if before, after, found := strings.Cut(line, "."+hostNamespace+".svc."); found {
			line = before + "." + domain + after[strings.IndexAny(after+"\n", " \t\n"):]
		}
		corrected.WriteString(line)
	}
	return corrected.String()
}
