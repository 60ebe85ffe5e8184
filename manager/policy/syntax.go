package policy

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"nestling.example/nestling/api/meta"
	"nestling.example/nestling/tenant"
)

var quotaNames = []corev1.ResourceName{
	corev1.ResourcePods, corev1.ResourceServices, corev1.ResourceServicesLoadBalancers, corev1.ResourceServicesNodePorts,
	corev1.ResourcePersistentVolumeClaims, corev1.ResourceRequestsStorage, tenant.ResourceSnapshots,
	corev1.ResourceRequestsCPU, corev1.ResourceRequestsMemory, corev1.ResourceRequestsEphemeralStorage,
	corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory, corev1.ResourceLimitsEphemeralStorage,
}

// CheckQuota finds names that nothing would count, and amounts that the host would refuse.
func CheckQuota(path *field.Path, quota corev1.ResourceList) (problems field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(quota)) {
		amount, at := quota[name], path.Key(string(name))
		device, requested := strings.CutPrefix(string(name), corev1.DefaultResourceRequestsPrefix)
		isDevice := requested && strings.Contains(device, "/") && len(validation.IsQualifiedName(string(name))) == 0
		isCount := isDevice || !requested && !strings.HasPrefix(string(name), "limits.")
		custom, counted := strings.CutPrefix(string(name), tenant.CountPrefix)
		// The group of a custom resource has a dot.
		isCustom := counted && strings.Count(custom, ".") > 1 && len(validation.IsQualifiedName(string(name))) == 0
		switch {
		case !isDevice && !isCustom && !slices.Contains(quotaNames, name):
			known := append(slices.Clone(quotaNames), "requests.VENDOR/DEVICE", "count/RESOURCE.GROUP")
			problems = append(problems, field.NotSupported(at, name, known))
		case amount.Sign() < 0:
			problems = append(problems, field.Invalid(at, amount.String(), "must not be negative"))
		case isCount && amount.MilliValue()%1000 != 0:
			problems = append(problems, field.Invalid(at, amount.String(), "must be a whole number"))
		}
	}
	return problems
}

// CheckPlacement finds what the host would refuse only later, in a pod.
func CheckPlacement(path *field.Path, placement meta.Placement) field.ErrorList {
	problems := metav1validation.ValidateLabels(placement.NodeSelector, path.Child("nodeSelector"))
	effects := []corev1.TaintEffect{"", corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	for i, toleration := range placement.Tolerations {
		at, exists := path.Child("tolerations").Index(i), toleration.Operator == corev1.TolerationOpExists
		switch {
		case !exists && toleration.Operator != "" && toleration.Operator != corev1.TolerationOpEqual:
			problems = append(problems, field.NotSupported(at.Child("operator"), toleration.Operator, []string{"Equal", "Exists"}))
		case !slices.Contains(effects, toleration.Effect):
			problems = append(problems, field.NotSupported(at.Child("effect"), toleration.Effect, effects[1:]))
		case exists && toleration.Value != "" || len(validation.IsValidLabelValue(toleration.Value)) > 0:
			problems = append(problems, field.Invalid(at.Child("value"), toleration.Value,
				"must be a label's value, and empty for the operator Exists"))
		case toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute:
			problems = append(problems, field.Forbidden(at.Child("tolerationSeconds"), "needs the effect NoExecute"))
		case toleration.Key != "" || !exists:
			problems = append(problems, metav1validation.ValidateLabelName(toleration.Key, at.Child("key"))...)
		}
	}
	return problems
}
