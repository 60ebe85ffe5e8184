// Package leases frees the Leases of a controller manager and a scheduler whose pod has gone. Neither gives up its Lease when it stops,
// and its successor would wait for the whole duration. This works on etcd, so that it is done before a waking API server serves.
package leases

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/controlplane/etcd"
	"nestling.example/nestling/controlplane/internal/apiconfig"
	"nestling.example/nestling/internal/workload"
	"nestling.example/nestling/tenant"
)

const (
	folder = "/registry/leases/kube-system/"
	// A holder renews its Lease every three seconds.
	silence = 5 * time.Second
)

// ErrRenewed is for a Lease whose holder may still run although its pod is gone, as after a forced deletion.
var ErrRenewed = errors.New("the Lease has just been renewed")

// FreeAbandoned deletes those Leases. encryption is the API server's file, if it has one.
func FreeAbandoned(ctx context.Context, data *etcd.Client, encryption []byte, host client.Reader, cluster tenant.Cluster) error {
	atRest, err := apiconfig.Transformer(encryption, coordinationv1.Resource("leases").String())
	if err != nil {
		return err
	}
	for _, name := range []string{tenant.ControllerManagerLease, "kube-scheduler"} {
		content, revision, err := data.Read(ctx, folder+name)
		if err != nil {
			return err
		}
		lease, isLease := apiconfig.Decode(ctx, atRest, folder+name, content).(*coordinationv1.Lease)
		if !isLease {
			continue
		}
		// The host is read after etcd, so the holder is no newer than the list.
		var pods corev1.PodList
		ofTenant := client.MatchingLabels(labels.Set{tenant.Label: string(cluster.ID())})
		if err := host.List(ctx, &pods, client.InNamespace(cluster.Namespace), ofTenant); err != nil {
			return err
		}
		if !isAbandoned(ptr.Deref(lease.Spec.HolderIdentity, ""), pods.Items, cluster) {
			continue
		}
		// The holder has written the real time.
		if renewed := lease.Spec.RenewTime; renewed != nil && time.Since(renewed.Time) < silence {
			return ErrRenewed
		}
		if err := data.Remove(ctx, folder+name, revision); err != nil {
			return err
		}
	}
	return nil
}

// isAbandoned reports whether none of a control plane's pods can be a Lease's holder, which is a host name, "_" and a random ID.
func isAbandoned(holder string, pods []corev1.Pod, cluster tenant.Cluster) bool {
	hostname, _, _ := strings.Cut(holder, "_")
	namesAPod := strings.HasPrefix(hostname, cluster.ObjectName(""))
	return !slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
			return false
		}
		// A host's webhook may have given the pods other host names.
		return pod.Name == hostname || !namesAPod && workload.StatusOf(&pod, tenant.ControllerManager).ContainerID != ""
	})
}
