package integration

import (
	"testing"

	"github.com/onsi/gomega"

	testhost "nestling.example/nestling/test/integration/internal/host"
)

func TestAPoolReplacesAClusterThatHasLostAKey(t *testing.T) {
	t.Parallel()
	home := newHome(t, testhost.HollowLabel+": yes-it-is")
	home.putPool("size: 1")
	home.Eventually(home.spares).ShouldNot(gomega.BeEmpty())
	lost := home.spares()
	home.awaitCondition("nestedcontrolplane/"+lost, "Available", "True/")
	home.delete("secret/" + lost + "-ca")
	home.awaitGone("cluster/" + lost)
	home.Eventually(home.spares).ShouldNot(gomega.BeEmpty())
}
