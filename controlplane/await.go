package controlplane

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/time/rate"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"

	"nestling.example/nestling/controlplane/internal/components"
	"nestling.example/nestling/tenant"
)

// clockSkew is more than the clocks of two nodes differ.
const clockSkew = 10 * time.Second

// AwaitAPI is the controller manager's init container. It returns once the API server that a kubeconfig file names is ready.
func AwaitAPI(ctx context.Context, file string) error {
	config, err := clientcmd.BuildConfigFromFlags("", file)
	if err != nil {
		return err
	}
	config.QPS, config.Timeout = -1, 5*time.Second
	api, err := coordinationv1client.NewForConfig(config)
	if err != nil {
		return err
	}
	complain := rate.Sometimes{Interval: time.Minute}
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		_, err := api.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).DoRaw(ctx)
		if err != nil {
			complain.Do(func() { log.Println("Waiting for the API server:", err) })
		}
		return err == nil, nil
	})
	if err == nil {
		releaseLease(ctx, api.Leases(metav1.NamespaceSystem), filepath.Join(filepath.Dir(file), components.GoneAtFile))
	}
	return err
}

// releaseLease frees the Lease of a controller manager that is gone, so that a tenant works at once when it wakes. The new one would
// wait for the Lease's whole duration, however old it is. A failure here only costs that wait.
func releaseLease(ctx context.Context, leases coordinationv1client.LeaseInterface, goneAtFile string) {
	content, _ := os.ReadFile(goneAtFile) // A tenant that has never slept has none.
	goneAt, _ := time.Parse(time.RFC3339, string(content))
	lease, err := leases.Get(ctx, tenant.ControllerManagerLease, metav1.GetOptions{})
	// This runs in the tenant's pod, and the Lease's holder has written the real time.
	if err == nil && isAbandoned(lease.Spec, goneAt, time.Now()) {
		lease.Spec.HolderIdentity = nil
		_, _ = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
}

func isAbandoned(lease coordinationv1.LeaseSpec, goneAt, now time.Time) bool {
	duration := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	return lease.RenewTime != nil && (lease.RenewTime.Time.Before(goneAt) || now.Sub(lease.RenewTime.Time) > duration+clockSkew)
}
