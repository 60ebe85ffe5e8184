package syncer

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"nestling.example/nestling/agent/internal/translate"
)

// registerMetrics adds what the queues' own metrics do not show.
func (s *Syncer) registerMetrics() {
	promauto.With(metrics.Registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "nestling_agent_token_renewal_overdue_seconds",
		Help: "For how long the most overdue of the running pods' tokens has been due for renewal. It is due at half its life.",
	}, func() (longest float64) {
		for _, source := range s.pods.sources.all() {
			space := s.spaces.get(source.Namespace)
			if space == nil || source.Status.Phase != corev1.PodRunning || source.DeletionTimestamp != nil {
				continue
			}
			if secret := space.secrets.get(translate.TokenSecretName(source.Name)); secret != nil {
				longest = max(longest, time.Since(translate.RenewalTime(secret)).Seconds())
			}
		}
		return longest
	})
}
