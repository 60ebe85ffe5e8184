// Package platform detects how a host differs from others: its kinds, DNS, load balancers and addresses. So its admin
// need not configure them.
package platform

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const userRangeAnnotation = "openshift.io/sa.scc.uid-range"

// AssignsUsers reports whether the host gives each namespace its own user IDs, as OpenShift does, and refuses
// others. The namespace must not be new, since its range comes a moment later.
func AssignsUsers(ctx context.Context, host client.Reader, name string) (bool, error) {
	var namespace corev1.Namespace
	err := host.Get(ctx, client.ObjectKey{Name: name}, &namespace)
	return namespace.Annotations[userRangeAnnotation] != "", err
}

// Version returns the host's Kubernetes version, as the host writes it.
func Version(ctx context.Context, host *discovery.DiscoveryClient) (string, error) {
	info, err := host.ServerVersionWithContext(ctx)
	if err != nil {
		return "", fmt.Errorf("ask the host for its version: %w", err)
	}
	return info.GitVersion, nil
}

// k3s labels the pods that hold a load balancer's ports on the nodes.
const balancedName, balancedNamespace = "svccontroller.k3s.cattle.io/svcname", "svccontroller.k3s.cattle.io/svcnamespace"

// BalancerPortTaken reports whether the host's load balancers share the nodes' ports, as on k3s, and one
// other than this Service's holds the port.
func BalancerPortTaken(ctx context.Context, host client.Reader, service client.ObjectKey, port int32) (bool, error) {
	var pods corev1.PodList
	err := host.List(ctx, &pods, client.HasLabels{balancedName})
	holdsPort := func(container corev1.Container) bool {
		return slices.ContainsFunc(container.Ports, func(held corev1.ContainerPort) bool { return held.HostPort == port })
	}
	return slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		serves := client.ObjectKey{Namespace: pod.Labels[balancedNamespace], Name: pod.Labels[balancedName]}
		return serves != service && pod.Spec.NodeName != "" && slices.ContainsFunc(pod.Spec.Containers, holdsPort)
	}), err
}
