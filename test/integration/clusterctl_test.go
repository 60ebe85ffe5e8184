package integration

import (
	"testing"

	"github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// This one is not parallel: it takes every agent's rights away.
func TestAnAgentHasNoRightsWithoutTheAdmissionPolicies(t *testing.T) {
	dev := newHollowTenant(t, "", "")
	home := dev.home
	const name, rights = "nestling-agent-pods", "rolebinding/nestling-agent"
	for _, object := range []string{"validatingadmissionpolicy/" + name, "validatingadmissionpolicybinding/" + name} {
		home.patch(object, `{metadata: {labels: {clusterctl.cluster.x-k8s.io: ""}}}`)
		labels := func() string { return home.get(object, "{.metadata.labels}") }
		home.Eventually(labels).ShouldNot(gomega.ContainSubstring("clusterctl"), "clusterctl would delete it")
	}
	home.delete("validatingadmissionpolicybinding/" + name)
	dev.onHost().awaitGone(rights)
	home.awaitCondition(infra, "NamespacesReady", "False/AdmissionPolicyMissing")
	home.apply("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: %s}, "+
		"spec: {policyName: %[1]s, validationActions: [Deny]}}", name)
	dev.onHost().await(rights, "{.roleRef.name}", "nestling-agent-namespace")
}

func TestOnlyClusterctlCannotPauseATenantThatIsNotPreparedForAMove(t *testing.T) {
	t.Parallel()
	home := newHollowTenant(t, "", "").home
	write := func(manager, patch string) error {
		merge := client.RawPatch(types.MergePatchType, []byte(patch))
		return host.Patch(t.Context(), home.named(capiCluster), merge, client.FieldOwner(manager))
	}
	const pause = `{"spec": {"paused": true}}`
	home.Expect(write("clusterctl", pause)).To(gomega.MatchError(gomega.ContainSubstring("nestling backup --for-move")))
	home.Expect(write("clusterctl", `{"metadata": {"labels": {"moved": "earlier"}}}`)).To(gomega.Succeed())
	home.Expect(write("kubectl-patch", pause)).To(gomega.Succeed())
	home.Expect(write("clusterctl", `{"spec": {"paused": null}}`)).To(gomega.Succeed())
}
