package integration

import (
	"testing"

	"github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	testhost "nestling.example/nestling/test/integration/internal/host"
)

func TestAPoolDeletesNoClusterThatHasAPausedPart(t *testing.T) {
	t.Parallel()
	home := newHome(t, testhost.HollowLabel+": yes-it-is")
	home.putPool("size: 1")
	home.Eventually(home.spares).ShouldNot(gomega.BeEmpty())
	spare := home.spares()
	plane := "nestedcontrolplane/" + spare
	home.awaitCondition(plane, "Available", "True/")
	home.patch(plane, "{metadata: {annotations: {%s: 'true'}}}", clusterv1.PausedAnnotation)
	home.putPool("size: 0")
	home.awaitCondition("nestedpool/ci", "Ready", "False/ClusterPaused")
	home.Expect(home.spares()).To(gomega.Equal(spare))

	home.patch(plane, "{metadata: {annotations: {%s: null}}}", clusterv1.PausedAnnotation)
	home.awaitGone("cluster/" + spare)
}
