package nodes

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/agent/internal/translate"
	"nestling.example/nestling/tenant"
)

// DrainDeadline returns when the tenant's budgets stop protecting the pods on a node, or zero if they do not.
func (n *Controller) DrainDeadline(settings translate.Tenant, name string) time.Time {
	if node := n.onHost.Get("", name); node != nil {
		return drainDeadline(settings.Limits, node)
	}
	return time.Time{}
}

// OnDrainDeadline calls back for a node whose deadline has changed.
func (n *Controller) OnDrainDeadline(changed func(node string)) {
	n.onHost.OnUpdate(func(before, after *corev1.Node) {
		if settings := n.settings(); !drainDeadline(settings.Limits, before).Equal(drainDeadline(settings.Limits, after)) {
			changed(after.Name)
		}
	})
}

func drainDeadline(limits tenant.Limits, node *corev1.Node) time.Time {
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeUnschedulable && taint.TimeAdded != nil {
			return taint.TimeAdded.Add(time.Duration(limits.DrainBlockSeconds) * time.Second)
		}
	}
	return time.Time{}
}
