package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
)

// step is one part of a tenant, and how it is doing.
type step struct {
	title     string
	condition metav1.Condition
}

func (s step) done() bool { return s.condition.Status == metav1.ConditionTrue }

// Waits for these reasons are part of every start, and not worth a line.
var ordinaryReasons = []string{
	"", "Starting", "WaitingForCluster", "WaitingForEndpoint", "WaitingForCertificates", "WaitingForEtcd", "WaitingForAPIServer",
}

// steps returns a tenant's parts in the order in which they start.
func (h *host) steps(ctx context.Context, cluster *clusterv1.Cluster) ([]step, error) {
	nested, err := clusters.Infrastructure(ctx, h, cluster)
	if err != nil {
		return nil, err
	}
	plane, err := clusters.ControlPlane(ctx, h, cluster)
	if err != nil {
		return nil, err
	}
	of := func(title string, object conditions.Getter, conditionType string) step {
		if condition := conditions.Get(object, conditionType); condition != nil {
			return step{title, *condition}
		}
		return step{title, metav1.Condition{Message: "no controller has looked at it yet; check that Cluster API's and Nestling's managers run, and that the Cluster is not paused"}}
	}
	return []step{
		of("Endpoint", nested, infrav1.EndpointReadyCondition),
		of("Certificates", plane, controlplanev1.CertificatesAvailableCondition),
		of("etcd", plane, controlplanev1.EtcdAvailableCondition),
		of("API server", plane, controlplanev1.APIServerAvailableCondition),
		of("vn-agent", nested, infrav1.AgentAvailableCondition),
		of("Controller manager", plane, controlplanev1.ControllerManagerAvailableCondition),
	}, nil
}

// awaitReady shows each step as it completes, and what holds one up.
func (h *host) awaitReady(ctx context.Context, name string, timeout time.Duration) error {
	start, completed := time.Now(), 0
	cause, shown := "the host did not answer", ""
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		cluster, err := h.cluster(ctx, name)
		var steps []step
		if err == nil {
			steps, err = h.steps(ctx, cluster)
		}
		if err != nil {
			if ctx.Err() == nil {
				cause = err.Error()
			}
			return false, nil
		}
		for ; completed < len(steps) && steps[completed].done(); completed++ {
			h.say("  ✓ %-20s %5.1f s", steps[completed].title, time.Since(start).Seconds())
		}
		if completed == len(steps) {
			cause = "the tenant has no default ServiceAccount yet"
			return h.acceptsPods(ctx, name), nil
		}
		next := steps[completed]
		cause = next.title + ": " + next.condition.Message
		if reason := next.condition.Reason; reason != shown && !slices.Contains(ordinaryReasons, reason) {
			shown = reason
			h.say("  … %s", cause)
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("the cluster %q is not ready after %s. %s", name, time.Since(start).Round(time.Second), cause)
	}
	return nil
}

// acceptsPods reports whether the tenant's default ServiceAccount exists, without which no pod can be
// created. From where the tenant cannot be reached, the conditions are all there is to go by.
func (h *host) acceptsPods(ctx context.Context, name string) bool {
	config, err := h.tenantKubeconfig(ctx, name)
	if err != nil || !reachable(config) {
		return true
	}
	connection, err := clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
	if err != nil {
		return true
	}
	connection.Timeout = 2 * time.Second
	core, err := corev1client.NewForConfig(connection)
	if err == nil {
		_, err = core.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
	}
	return !apierrors.IsNotFound(err)
}
