package main

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/config"
	"nestling.example/nestling/internal/scheme"
	"nestling.example/nestling/manager/netprobe"
)

// acceptMissingIsolation lets the demo go on where the kernel lacks what kind's network plugin needs for NetworkPolicies.
func (h host) acceptMissingIsolation(ctx context.Context) error {
	access, err := clientcmd.BuildConfigFromFlags("", h.kubeconfig)
	if err != nil {
		return err
	}
	admin, err := client.New(access, client.Options{Scheme: scheme.New()})
	if err != nil {
		return err
	}
	var probe netprobe.Result
	err = wait.PollUntilContextTimeout(ctx, time.Second, 5*time.Minute, true, func(ctx context.Context) (_ bool, err error) {
		probe, err = netprobe.Read(ctx, admin, config.Namespace)
		return probe.Verdict == netprobe.Enforced || probe.Verdict == netprobe.Ignored, err
	})
	if err != nil && probe.Problem != "" {
		return fmt.Errorf("the network probe fails (%s): %w", probe.Problem, err)
	}
	if err != nil || probe.Verdict != netprobe.Ignored {
		return err
	}
	fmt.Println(`This kind cluster ignores NetworkPolicies, so its tenants are NOT isolated. The NestedPolicy "default" accepts that.`)
	policy := &infrav1.NestedPolicy{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	policy.Spec.Enforce.NetworkIsolation = infrav1.NetworkIsolationOptional
	return client.IgnoreAlreadyExists(admin.Create(ctx, policy))
}
