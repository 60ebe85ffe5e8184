package integration

import (
	"fmt"
	"testing"

	"github.com/onsi/gomega"

	testhost "nestling.example/nestling/test/integration/internal/host"
)

func (c cluster) putPool(spec string) {
	c.t.Helper()
	c.apply("{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedPool, metadata: {name: ci}, spec: {%s}}", spec)
}

func checkout(name, spec string) string {
	return fmt.Sprintf("{apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedCheckout, metadata: {name: %s}, "+
		"spec: {poolRef: {name: ci}, %s}}", name, spec)
}

// spares names the clusters that a pool here has made and that are not being deleted.
func (c cluster) spares() string {
	c.t.Helper()
	return c.kubectl("get", "clusters", "-o", "go-template={{range .items}}"+
		"{{if and .metadata.ownerReferences (not .metadata.deletionTimestamp)}}{{.metadata.name}} {{end}}{{end}}")
}

func TestACheckoutIsNeverTakenForAClusterOfItsName(t *testing.T) {
	t.Parallel()
	home := newHollowTenant(t, "", "").home
	identity := home.identity(capiCluster)
	home.putPool("size: 0")
	home.Expect(home.tryNestling("checkout", "dev", "--pool=ci")).
		To(gomega.SatisfyAll(failWith("use another name"), gomega.Not(failWith("delete"))))
	home.awaitGone("nestedcheckout/dev")

	home.apply("%s", checkout("dev", ""))
	home.Expect(home.tryNestling("delete", "dev")).To(failWith("both a cluster and a checkout"))
	home.Expect(home.identity(capiCluster)).To(gomega.Equal(identity))
	home.Expect(home.get("nestedcheckout/dev", "{.metadata.deletionTimestamp}")).To(gomega.BeEmpty())
}

func TestAPoolReplacesAClusterThatIsLostOrWouldExpireTooEarly(t *testing.T) {
	t.Parallel()
	home := newHome(t, testhost.HollowLabel+": yes-it-is")
	home.putPool("size: 1, template: {cluster: {lifecycle: {deleteAfterSeconds: 3600}}}")
	awaitSpare := func() string {
		home.Eventually(home.spares).ShouldNot(gomega.BeEmpty())
		name := home.spares()
		home.awaitCondition("nestedcontrolplane/"+name, "Available", "True/")
		return name
	}
	lost := awaitSpare()
	// A pod that runs nothing would get ready on an empty volume, which etcd does not.
	home.kubectl("create", "quota", "full", "--hard=pods=0")
	home.await("resourcequota/full", "{.status.hard.pods}", "0")
	home.kubectl("delete", "persistentvolumeclaim/data-"+lost+"-etcd-0", "pod/"+lost+"-etcd-0", "--wait=false")
	home.awaitGone("cluster/" + lost)
	home.delete("resourcequota/full")

	old := awaitSpare()
	home.Expect(home.tryNestling("checkout", "long", "--pool=ci", "--expires-after=61m")).To(failWith("expire after 3600"))
	home.awaitGone("nestedcheckout/long")
	home.Expect(home.spares()).To(gomega.Equal(old))
	home.apply("%s", checkout("hour", "lifetimeSeconds: 3600"))
	home.awaitGone("cluster/" + old)
	young := awaitSpare()
	home.awaitCondition("nestedcheckout/hour", "Ready", "the cluster "+young+" is not ready")
	home.Expect(home.spares()).To(gomega.Equal(young))
}
