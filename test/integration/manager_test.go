package integration

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/config"
)

const managerLease = "lease/" + config.ManagerName

func TestTheManagerHoldsItsLeaseUnderItsPodsName(t *testing.T) {
	t.Parallel()
	system := onHost(t).in(config.Namespace)
	pod := system.awaitNewPod("app.kubernetes.io/name", config.ManagerName, "")
	system.await(managerLease, "{.spec.holderIdentity}", pod)
}

// BenchmarkOutage needs the manager in a process of its own, since the longer outage ends that.
func BenchmarkOutage(b *testing.B) {
	if !host.ManagerApart {
		b.Skip("run it with `make scale`")
	}
	g := gomega.NewWithT(b)
	for _, length := range []time.Duration{30 * time.Second, time.Minute} {
		g.Eventually(func() error { return reconcileOnce(b) }).Should(gomega.Succeed())
		host.Outage.Set(true)
		<-time.After(length)
		host.Outage.Set(false)
		start := time.Now()
		g.Eventually(func() error { return reconcileOnce(b) }).Should(gomega.Succeed())
		b.ReportMetric(time.Since(start).Seconds(), "s-after-"+length.String())
		g.Expect(time.Since(start)).To(gomega.BeNumerically("<", 10*time.Second), "after an outage of %s", length)
	}
}

// reconcileOnce makes a resource that needs the manager's webhook, and waits for its controller to report on it.
func reconcileOnce(b *testing.B) error {
	nested := &infrav1.NestedCluster{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: unique("outage")}}
	if err := host.Create(b.Context(), nested); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(b.Context(), 100*time.Millisecond, *patience, true, func(ctx context.Context) (bool, error) {
		err := host.Get(ctx, client.ObjectKeyFromObject(nested), nested)
		return len(nested.Status.Conditions) > 0, err
	})
	return errors.Join(err, host.Delete(b.Context(), nested))
}
