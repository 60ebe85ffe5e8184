package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/workload"
)

func (v Visit) awaitRunning(ctx context.Context, names ...string) error {
	return v.insist(ctx, func() error {
		for _, name := range names {
			var pod corev1.Pod
			if err := v.Host.Get(ctx, client.ObjectKey{Namespace: v.namespace, Name: name}, &pod); err != nil {
				return err
			}
			if _, problem := workload.PodProblem(&pod); pod.Status.Phase != corev1.PodRunning {
				return fmt.Errorf("the pod %s", cmp.Or(problem, "does not start: "+cmp.Or(workload.LastWarning(ctx, v.Host, &pod), "it is still pending")))
			}
		}
		return nil
	})
}

func (v Visit) tryExec(ctx context.Context) error {
	_, err := v.exec(ctx, "client", "version")
	return err
}

func (v Visit) tryDNS(ctx context.Context) error {
	return v.insist(ctx, func() error {
		_, err := v.exec(ctx, "client", "probe", "resolve", "server."+v.namespace+".svc")
		return err
	})
}

func (v Visit) tryStorage(ctx context.Context) error {
	var claim corev1.PersistentVolumeClaim
	if err := v.Host.Get(ctx, client.ObjectKey{Namespace: v.namespace, Name: "writer"}, &claim); err != nil {
		return err
	}
	if claim.Spec.StorageClassName == nil {
		return errors.New("the host has no default StorageClass; mark one, or have each tenant name one in spec.etcd.storage.storageClassName")
	}
	if err := v.awaitRunning(ctx, "writer"); err != nil {
		return fmt.Errorf("%w %s", err, workload.LastWarning(ctx, v.Host, &claim))
	}
	_, err := v.exec(ctx, "writer", "probe", "write", "/data/probe")
	return err
}

// tryPolicies closes each direction in turn. The way must be open before, or a closed one would prove nothing.
func (v Visit) tryPolicies(ctx context.Context) error {
	var server corev1.Pod
	if err := v.Host.Get(ctx, client.ObjectKey{Namespace: v.namespace, Name: "server"}, &server); err != nil {
		return err
	}
	expect := func(wanted, otherwise string) error {
		return v.insist(ctx, func() error {
			found, err := v.exec(ctx, "client", "probe", "dial", net.JoinHostPort(server.Status.PodIP, strconv.Itoa(probePort)))
			if err == nil && found != wanted {
				return errors.New(otherwise)
			}
			return err
		})
	}
	for _, side := range []struct {
		pod       string
		direction networkingv1.PolicyType
	}{{"server", networkingv1.PolicyTypeIngress}, {"client", networkingv1.PolicyTypeEgress}} {
		if err := expect(open, "two pods cannot reach each other even without a policy, so nothing can be told"); err != nil {
			return err
		}
		policy := &networkingv1.NetworkPolicy{ObjectMeta: v.meta(side.pod), Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: v.meta(side.pod).Labels}, PolicyTypes: []networkingv1.PolicyType{side.direction},
		}}
		if err := v.Host.Create(ctx, policy); err != nil {
			return err
		}
		ignored := fmt.Sprintf("the host ignores %s rules, so tenants are NOT isolated from each other or from its network; install a plugin that enforces them, such as Cilium or Calico", side.direction)
		if err := cmp.Or(expect(closed, ignored), v.Host.Delete(ctx, policy)); err != nil {
			return err
		}
	}
	if err := v.Host.Create(ctx, &networkingv1.NetworkPolicy{ObjectMeta: v.meta("dns"), Spec: networkingv1.NetworkPolicySpec{
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress}, Egress: v.DNSRules,
	}}); err != nil {
		return err
	}
	if err := expect(closed, "the host ignores a policy that allows only DNS"); err != nil {
		return err
	}
	if err := v.tryDNS(ctx); err != nil {
		return fmt.Errorf("the host's DNS is outside the tenants' fence; put its address into a NestedPolicy's enforce.nameservers: %w", err)
	}
	return nil
}

func (v Visit) tryMetrics(ctx context.Context) error {
	core, err := corev1client.NewForConfig(v.Config)
	if err != nil {
		return err
	}
	get := func(path ...string) error {
		return core.RESTClient().Get().AbsPath(append([]string{"/apis/metrics.k8s.io/v1beta1"}, path...)...).Do(ctx).Error()
	}
	if apierrors.IsNotFound(get()) {
		return errors.New("the host has no metrics API, so tenants get no kubectl top and no autoscaling; install metrics-server")
	}
	return v.insist(ctx, func() error { return get("namespaces", v.namespace, "pods", "server") })
}
