package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"nestling.example/nestling/internal/remote"
	"nestling.example/nestling/internal/report"
)

const (
	apiServiceTimeout = 5 * time.Second
	apiServiceRecheck = 2 * time.Second
)

// awaitAPIService waits until the name kubernetes.default leads to the API server. Retained or restored data has that Service with an
// earlier address, and the agent replaces it only after it has become ready. Its readiness cannot wait for that, since the
// new Service needs its webhook.
func awaitAPIService(ctx context.Context, pool *remote.Pool, cluster *clusterv1.Cluster, address string) error {
	ctx, cancel := context.WithTimeout(ctx, apiServiceTimeout)
	defer cancel()
	return pool.Use(ctx, cluster, func(ctx context.Context, connection *remote.Connection) error {
		const reason, wait = "WaitingForAPIService", "waiting for the tenant's Service default/kubernetes to have the address %s"
		var service corev1.Service
		if err := connection.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, &service); err != nil {
			return report.Waiting(reason, wait+": %v", address, err)
		}
		if service.Spec.ClusterIP != address {
			return report.Waiting(reason, wait, address)
		}
		return nil
	})
}
