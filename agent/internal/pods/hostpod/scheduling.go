package hostpod

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// schedule leaves a pod's placement to the host's scheduler, with constraints that concern this tenant only.
func schedule(settings translate.Tenant, spec *corev1.PodSpec, source *corev1.Pod, namespaces []*corev1.Namespace) {
	spec.Tolerations = allowedTolerations(settings.Limits, spec.Tolerations)
	for _, term := range podAffinityTerms(spec.Affinity) {
		narrowTerm(settings, term, namespaces)
	}
	for i := range spec.TopologySpreadConstraints {
		spread := &spec.TopologySpreadConstraints[i]
		spread.LabelSelector = settings.Selector(spread.LabelSelector)
		for _, key := range spread.MatchLabelKeys {
			if value, set := source.Labels[key]; set && spread.LabelSelector != nil {
				spread.LabelSelector.MatchLabels[translate.LabelKey(key)] = value
			}
		}
		spread.MatchLabelKeys = nil
	}
	if spec.NodeName != "" {
		requireNode(spec)
	}
}

// allowedTolerations leaves out those that would open the nodes which the host keeps for itself.
func allowedTolerations(limits tenant.Limits, asked []corev1.Toleration) []corev1.Toleration {
	return slices.DeleteFunc(slices.Clone(asked), func(toleration corev1.Toleration) bool {
		nodeDown := toleration.Key == corev1.TaintNodeNotReady || toleration.Key == corev1.TaintNodeUnreachable
		onlyDelaysEviction := toleration.Effect == corev1.TaintEffectNoExecute && nodeDown
		return !onlyDelaysEviction && !limits.TolerationKeys.Has(toleration.Key)
	})
}

func narrowTerm(settings translate.Tenant, term *corev1.PodAffinityTerm, namespaces []*corev1.Namespace) {
	term.LabelSelector = settings.Selector(term.LabelSelector)
	switch selector, err := metav1.LabelSelectorAsSelector(term.NamespaceSelector); {
	case term.NamespaceSelector == nil:
	case err == nil && selector.Empty():
		term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{tenant.Label: string(settings.ID)}}
	default:
		term.NamespaceSelector = nil
		for _, namespace := range namespaces {
			if err == nil && selector.Matches(labels.Set(namespace.Labels)) {
				term.Namespaces = append(term.Namespaces, namespace.Name)
			}
		}
		if len(term.Namespaces) == 0 {
			term.LabelSelector = nil // No namespace would mean the pod's own, but no selector means no pod.
		}
	}
	for i, name := range term.Namespaces {
		term.Namespaces[i] = settings.ID.HostNamespace(name)
	}
	slices.Sort(term.Namespaces)
	term.Namespaces = slices.Compact(term.Namespaces)
}

func podAffinityTerms(affinity *corev1.Affinity) []*corev1.PodAffinityTerm {
	if affinity == nil {
		return nil
	}
	var terms []*corev1.PodAffinityTerm
	for _, kind := range []*corev1.PodAffinity{affinity.PodAffinity, (*corev1.PodAffinity)(affinity.PodAntiAffinity)} {
		if kind == nil {
			continue
		}
		for i := range kind.RequiredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, &kind.RequiredDuringSchedulingIgnoredDuringExecution[i])
		}
		for i := range kind.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(terms, &kind.PreferredDuringSchedulingIgnoredDuringExecution[i].PodAffinityTerm)
		}
	}
	return terms
}

// requiredNodeTerms returns a pod's required node affinity, for changing in place. If it has none, it gets an empty term.
func requiredNodeTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	affinity := nodeAffinity(spec)
	if affinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{
			NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1),
		}
	}
	return affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

func nodeAffinity(spec *corev1.PodSpec) *corev1.NodeAffinity {
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	if spec.Affinity.NodeAffinity == nil {
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	return spec.Affinity.NodeAffinity
}

// requireNode turns a preset node name, which would bypass the scheduler, into node affinity.
func requireNode(spec *corev1.PodSpec) {
	terms := requiredNodeTerms(spec)
	for i := range terms {
		terms[i].MatchFields = append(terms[i].MatchFields, corev1.NodeSelectorRequirement{
			Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{spec.NodeName},
		})
	}
	spec.NodeName = ""
}

// NodeSelection returns which host nodes a pod selects once it is on the host, and what it tolerates there.
func NodeSelection(
	settings translate.Tenant, own *corev1.PodSpec, customised []*corev1.Node,
) (func(*corev1.Node) bool, []corev1.Toleration) {
	pod := &corev1.Pod{Spec: *own.DeepCopy()}
	applyOwnNodes(&pod.Spec, customised)
	schedule(settings, &pod.Spec, pod, nil)
	refusal := applyLimits(settings.Limits, &pod.Spec)
	required := nodeaffinity.GetRequiredNodeAffinity(pod)
	return func(host *corev1.Node) bool {
		matches, _ := required.Match(host)
		return matches && refusal == nil
	}, pod.Spec.Tolerations
}

// NodeRequirements returns all that a pod requires or prefers of a node's labels.
func NodeRequirements(spec *corev1.PodSpec) (all []corev1.NodeSelectorRequirement) {
	for key, value := range spec.NodeSelector {
		all = append(all, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	for _, term := range nodeTerms(spec.Affinity) {
		all = append(all, term.MatchExpressions...)
	}
	return all
}
