package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/tenant"
)

var (
	propagations = []client.PropagationPolicy{
		client.PropagationPolicy(metav1.DeletePropagationBackground),
		client.PropagationPolicy(metav1.DeletePropagationForeground),
		client.PropagationPolicy(metav1.DeletePropagationOrphan),
	}
	foreground = propagations[1]
	// keysAndState are what etcd's volume is of no use without.
	keysAndState = []string{"secret/dev-ca", "secret/dev-etcd", "secret/dev-proxy", "secret/dev-sa", "secret/dev-state"}
)

// data returns the identities of all that must not be lost of a tenant with the claim "data".
func (n nested) data() []string {
	n.home.t.Helper()
	identities := []string{n.onHost().identity("persistentvolumeclaim/data"), n.home.identity(etcdClaim)}
	for _, secret := range keysAndState {
		identities = append(identities, n.home.identity(secret))
	}
	return identities
}

// remains names all that carries the tenant's mark, apart from what is inside its host namespaces.
func (n nested) remains() (names []string, _ error) {
	const kinds = "namespace clusterrolebinding persistentvolumeclaim secret configmap service serviceaccount " +
		"role rolebinding deployment statefulset pod networkpolicy nestedaddon"
	for kind := range strings.FieldsSeq(kinds) {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(n.home.named(kind + "/").GroupVersionKind())
		marked := client.MatchingLabels{tenant.Label: string(n.id)}
		if err := host.List(n.home.t.Context(), &list, client.InNamespace(n.home.namespace), marked); err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			names = append(names, kind+"/"+item.GetName())
		}
	}
	return names, nil
}

// expectDeleted checks that a tenant's deleted Cluster goes, and leaves just what its policy promises.
func (n nested) expectDeleted(policy string, data []string) {
	n.home.t.Helper()
	n.home.awaitGone(capiCluster, infra, controlPlane)
	if policy == "Delete" {
		n.home.Expect(slices.ContainsFunc(append(keysAndState, etcdClaim), n.home.exists)).To(gomega.BeFalse(), "data outlasts the Cluster")
		n.home.Eventually(n.remains).WithPolling(time.Second).Should(gomega.BeEmpty())
		return
	}
	kept := append(slices.Clone(keysAndState), etcdClaim, "namespace/"+n.onHost().namespace)
	if n.home.exists("secret/store") {
		kept = append(kept, "secret/dev-inputs")
	}
	n.home.Eventually(n.remains).WithPolling(time.Second).Should(gomega.ConsistOf(kept))
	n.home.Expect(n.data()).To(gomega.Equal(data))
}

func TestOnlyTheClustersDeletionDestroysAndItHonoursThePolicy(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"Delete", "Retain"} {
		for i, parts := range [][]string{nil, nil, nil, {infra}, {controlPlane}, {infra, controlPlane}} {
			propagation := propagations[i%len(propagations)]
			t.Run(fmt.Sprint(policy, " ", propagation, " after ", len(parts), " parts"), func(t *testing.T) {
				t.Parallel()
				dev := newHollowTenant(t, "deletionPolicy: "+policy, "")
				data := dev.data()
				for _, part := range parts {
					dev.home.delete(part, propagation)
					dev.home.awaitGone(part)
					dev.home.Expect(dev.data()).To(gomega.Equal(data), "after deleting %s", part)
				}
				dev.home.delete(capiCluster, propagation)
				dev.expectDeleted(policy, data)
			})
		}
	}
}

func TestAPartThatIsPutBackGoesOnWithItsData(t *testing.T) {
	t.Parallel()
	dev := newTenant(t)
	dev.bindClaim("data", "")
	dev.startPod("web")
	state := func() []string {
		return append(dev.data(), dev.identity("pod/web"), dev.onHost().identity("pod/web"),
			dev.home.get("service/dev-apiserver", "{.spec.clusterIP}"))
	}
	before := state()
	dev.home.delete(controlPlane, foreground)
	dev.home.delete(infra, foreground)
	dev.home.awaitGone(controlPlane, infra)
	dev.Expect(dev.onHost().exists("rolebinding/nestling-agent")).To(gomega.BeFalse(), "the rights of an agent that is gone")
	dev.Expect(dev.onHost().exists("networkpolicy/nestling-egress")).To(gomega.BeFalse(), "a way out that no policy could close")
	dev.Expect(dev.onHost().exists("networkpolicy/nestling-closed")).To(gomega.BeTrue())
	dev.Expect(dev.home.get("secret/dev-state", "{.metadata.annotations}")).To(gomega.ContainSubstring("block-move"))

	dev.home.putInfra("")
	dev.home.putControlPlane("")
	dev = dev.open()
	dev.startPod("later")
	dev.Expect(state()).To(gomega.Equal(before))
	dev.Expect(dev.home.get("secret/dev-state", "{.metadata.annotations}")).NotTo(gomega.ContainSubstring("block-move"))
	dev.Expect(dev.get("pod/web", "{.status.phase}")).To(gomega.Equal("Running"))
}

func TestAnEphemeralEtcdOutlastsItsControlPlaneButNotItsCluster(t *testing.T) {
	t.Parallel()
	const ephemeral = "etcd: {storage: {type: Ephemeral}}"
	dev := newHollowTenant(t, "", ephemeral)
	member := dev.home.identity("pod/dev-etcd-0")
	dev.home.delete(controlPlane, foreground)
	dev.home.awaitGone(controlPlane)
	dev.home.putControlPlane(ephemeral)
	dev.home.awaitCondition(controlPlane, "Available", "True/")
	dev.home.Expect(dev.home.identity("pod/dev-etcd-0")).To(gomega.Equal(member))
	dev.home.delete(capiCluster)
	dev.expectDeleted("Delete", nil)
}

func TestARetainedVolumeOutlastsItsNamespaceAndItsCluster(t *testing.T) {
	t.Parallel()
	dev := newTenant(t).newNamespace("shop")
	const kept = "persistentvolumeclaim/kept"
	dev.bindClaim("kept", "")
	dev.bindClaim("freed", "")
	volume, claim := "persistentvolume/"+dev.get(kept, "{.spec.volumeName}"), dev.onHost().identity(kept)
	dev.patch(volume, "{spec: {persistentVolumeReclaimPolicy: Retain}}")
	deleteNamespace := func() {
		dev.delete("namespace/shop")
		dev.awaitGone("namespace/shop")
		dev.onHost().awaitGone("rolebinding/nestling-agent", "persistentvolumeclaim/freed")
		dev.Expect(dev.onHost().identity(kept)).To(gomega.Equal(claim))
	}
	deleteNamespace()
	dev.Expect(dev.get(volume, "{.status.phase}")).To(gomega.Equal("Released"))

	t.Log("the name can be used again meanwhile")
	dev.newNamespace("shop").startPod("web")
	deleteNamespace()

	dev.patch(volume, toDelete)
	dev.awaitGone(volume)
	dev.home.awaitGone("namespace/" + dev.onHost().namespace)
	dev.home.awaitEvent(infra, fmt.Sprintf("Deleted: Deleted the host's Namespace %q", dev.onHost().namespace))

	t.Log("a retained volume stays when someone on the host deletes its host namespace")
	testARetainedVolumeOutlastsItsHostNamespace(dev.newNamespace("pruned"))

	t.Log("the cluster's deletion leaves just the retained volumes, whether or not their claims are still there")
	dev = dev.newNamespace("last")
	bound, released := dev.volumeOf(dev.putClaim("bound", "")), dev.volumeOf(dev.putClaim("released", ""))
	plain := dev.volumeOf(dev.putClaim("plain", ""))
	dev.patch(released, toRetain)
	dev.kubectl("delete", "persistentvolumeclaim/released", released)
	dev.patch(bound, toRetain)
	dev.Expect(dev.onHost().get("persistentvolumeclaim/bound", notedPolicy)).To(gomega.Equal("Retain"))

	t.Log("while the agent is down, no volume gets a Retain of which the host would not know")
	agent := dev.agentPod()
	dev.home.patch(infra, "{metadata: {annotations: {cluster.x-k8s.io/paused: ''}}}")
	dev.home.awaitCondition(infra, "Paused", "True/")
	dev.home.patch("deployment/dev-vn-agent", "{spec: {replicas: 0}}")
	dev.home.awaitGone(agent)
	dev.Expect(dev.try("patch", plain, "-p", `{"spec": {"persistentVolumeReclaimPolicy": "Retain"}}`)).
		To(failWith("volumes." + tenant.Domain))
	dev.kubectl("label", plain, "other-changes=pass")
	dev.home.delete(capiCluster)
	dev.home.patch(infra, "{metadata: {annotations: {cluster.x-k8s.io/paused: null}}}")
	dev.expectDeleted("Delete", nil)
	dev.home.awaitGone(plain)
	for _, left := range []string{bound, released} {
		dev.home.await(left, phaseAndPolicy, "Released Retain")
		dev.Expect(dev.leftOnHost()).To(hold(left))
	}
}

func TestAnOwnersFinalizerOnTheControlPlaneKeepsTheData(t *testing.T) {
	t.Parallel()
	dev := newHollowTenant(t, "", "")
	data := dev.data()
	dev.home.kubectl("patch", controlPlane, "--type=json", `--patch=[{"op": "add", "path": "/metadata/finalizers/-", "value": "a.test/b"}]`)
	dev.home.delete(capiCluster)
	dev.home.await(controlPlane, "{.metadata.finalizers[*]}", "a.test/b")
	dev.home.awaitCondition(infra, "Ready", "False/Deleting")
	dev.home.Consistently(dev.data, "2s").Should(gomega.Equal(data))
	dev.home.patch(controlPlane, "{metadata: {finalizers: null}}")
	dev.expectDeleted("Delete", data)
}
