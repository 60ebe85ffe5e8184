package manager

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/internal/clusters"
	"nestling.example/nestling/internal/report"
)

var (
	certificateExpiry = prometheus.NewDesc("nestling_certificate_expiration_timestamp_seconds",
		"When one of a tenant's certificates expires.", []string{"namespace", "cluster", "secret"}, nil)
	tokenExpiry = prometheus.NewDesc("nestling_token_expiration_timestamp_seconds",
		"When the token of a NestedCredential or a ProviderServiceAccount expires.", []string{"namespace", "kind", "name"}, nil)
	lastBackup = prometheus.NewDesc("nestling_backup_timestamp_seconds",
		"When the newest backup of a tenant with a schedule was begun, or else when the tenant was created.",
		[]string{"namespace", "cluster"}, nil)
	conditionState = prometheus.NewDesc("nestling_cluster_condition",
		"1 if a condition of a tenant's NestedCluster or NestedControlPlane is true, and otherwise 0.",
		[]string{"namespace", "cluster", "kind", "condition"}, nil)
)

// statusMetrics reads the resources' statuses at each scrape, so that a deleted one leaves no series behind.
type statusMetrics struct{ host client.Client }

func (m statusMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{certificateExpiry, tokenExpiry, lastBackup, conditionState} {
		descriptions <- description
	}
}

func (m statusMetrics) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var (
		planes      controlplanev1.NestedControlPlaneList
		nested      infrav1.NestedClusterList
		credentials addonsv1.NestedCredentialList
		providers   infrav1.ProviderServiceAccountList
	)
	for _, list := range []client.ObjectList{&planes, &nested, &credentials, &providers} {
		if err := m.host.List(ctx, list, client.UnsafeDisableDeepCopy); err != nil {
			samples <- prometheus.NewInvalidMetric(conditionState, err)
		}
	}
	moment := func(description *prometheus.Desc, when metav1.Time, labels ...string) {
		if !when.IsZero() {
			samples <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(when.Unix()), labels...)
		}
	}
	// A copy of a resource has the same owner, and a duplicate series would fail the whole scrape.
	sample := func(part report.Object, kind string) (cluster string) {
		cluster = clusters.OwnerTenant(part).Name
		meta := metav1.ObjectMeta{Namespace: part.GetNamespace(), Name: part.GetName(), OwnerReferences: part.GetOwnerReferences()}
		if owner, _, _ := clusters.OwnerOfPart(ctx, m.host, meta, kind); cluster == "" || owner == nil {
			return ""
		}
		for _, condition := range part.GetConditions() {
			if condition.Type == clusterv1.PausedCondition {
				continue
			}
			value := 0.0
			if condition.Status == metav1.ConditionTrue {
				value = 1
			}
			samples <- prometheus.MustNewConstMetric(conditionState, prometheus.GaugeValue, value,
				part.GetNamespace(), cluster, kind, condition.Type)
		}
		return cluster
	}
	for _, item := range nested.Items {
		sample(&item, infrav1.NestedClusterKind)
	}
	for _, plane := range planes.Items {
		cluster := sample(&plane, controlplanev1.NestedControlPlaneKind)
		if cluster == "" {
			continue
		}
		for _, certificate := range plane.Status.Certificates {
			moment(certificateExpiry, certificate.ExpirationTime, plane.Namespace, cluster, string(certificate.SecretName))
		}
		if plane.Spec.Backup != nil && plane.Spec.Backup.Schedule != "" {
			newest := plane.CreationTimestamp
			if len(plane.Status.Backups) > 0 {
				newest = plane.Status.Backups[0].CreationTime
			}
			moment(lastBackup, newest, plane.Namespace, cluster)
		}
	}
	for _, credential := range credentials.Items {
		moment(tokenExpiry, credential.Status.ExpirationTime, credential.Namespace, "NestedCredential", credential.Name)
	}
	for _, provider := range providers.Items {
		moment(tokenExpiry, provider.Status.ExpirationTime, provider.Namespace, "ProviderServiceAccount", provider.Name)
	}
}
