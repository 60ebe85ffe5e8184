package isolation

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cluster-api/util/conditions"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/manager/netprobe"
)

const probingReason, ignoredReason = "ProbingNetwork", "NetworkPolicyIgnored"

// IgnoredMessage says why a host that ignores NetworkPolicies gets no new tenant.
const IgnoredMessage = "the host ignores NetworkPolicies, so tenants are not isolated from each other or from its network; its admin " +
	"must install a network plugin that enforces them, or set enforce.networkIsolation to Optional in a NestedPolicy"

const failedMessage = "the probe cannot tell whether the host enforces NetworkPolicies, so new tenants wait until the host's admin " +
	"fixes that or sets enforce.networkIsolation to Optional in a NestedPolicy: %s"

// networkCondition says whether the fence holds. It is nil if that does not matter.
func networkCondition(probe netprobe.Result, demand infrav1.NetworkIsolation) *metav1.Condition {
	condition := &metav1.Condition{Type: infrav1.NetworkIsolatedCondition, Status: metav1.ConditionUnknown}
	switch {
	case demand == infrav1.NetworkIsolationOptional:
		return nil
	case probe.Verdict == netprobe.Enforced:
		condition.Status, condition.Reason = metav1.ConditionTrue, infrav1.NetworkIsolatedCondition
	case probe.Verdict == netprobe.Ignored:
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, ignoredReason, IgnoredMessage
	case probe.Verdict == netprobe.Pending:
		condition.Reason, condition.Message = probingReason, "waiting for the probe that tells whether the host enforces NetworkPolicies"
	default:
		condition.Reason, condition.Message = report.Explain(report.Stalled("ProbeFailed", failedMessage, probe.Problem))
	}
	return condition
}

// ReportNetwork sets or removes the condition NetworkIsolated.
func ReportNetwork(nested *infrav1.NestedCluster, probe netprobe.Result, demand infrav1.NetworkIsolation) {
	if condition := networkCondition(probe, demand); condition != nil {
		conditions.Set(nested, *condition)
	} else {
		conditions.Delete(nested, infrav1.NetworkIsolatedCondition)
	}
}

// RefusesTenants reports whether admission refuses a new tenant. Only packets that got through count against the host.
func RefusesTenants(probe netprobe.Result, demand infrav1.NetworkIsolation) bool {
	return probe.Verdict == netprobe.Ignored && demand != infrav1.NetworkIsolationOptional
}

// WhyNoFirstPod holds back a tenant that has run nothing on the host yet, until a probe has seen the host enforce a policy.
func WhyNoFirstPod(probe netprobe.Result, demand infrav1.NetworkIsolation, hostNamespaces int) error {
	condition := networkCondition(probe, demand)
	if condition == nil || hostNamespaces > 0 || probe.Verdict == netprobe.Enforced {
		return nil
	}
	return report.Stalled(condition.Reason, "%s", condition.Message)
}
