package manager

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	"nestling.example/nestling/internal/clusters"
)

var certificateExpiry = prometheus.NewDesc("nestling_certificate_expiration_timestamp_seconds",
	"When one of a tenant's certificates expires.", []string{"namespace", "cluster", "secret"}, nil)

// statusMetrics reads the resources' statuses at each scrape, so that a deleted one leaves no series behind.
type statusMetrics struct{ host client.Reader }

func (m statusMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- certificateExpiry
}

func (m statusMetrics) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var planes controlplanev1.NestedControlPlaneList
	if err := m.host.List(ctx, &planes); err != nil {
		samples <- prometheus.NewInvalidMetric(certificateExpiry, err)
	}
	for _, plane := range planes.Items {
		for _, certificate := range plane.Status.Certificates {
			samples <- prometheus.MustNewConstMetric(certificateExpiry, prometheus.GaugeValue, float64(certificate.ExpirationTime.Unix()),
				plane.Namespace, clusters.OwnerTenant(&plane).Name, string(certificate.SecretName))
		}
	}
}
