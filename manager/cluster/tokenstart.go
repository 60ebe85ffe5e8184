package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/tenant"
)

// tokenStart returns when a join token was first given to the cluster, and records a new one. The record is on the host and
// keeps earlier tokens too, so neither a restore nor a revert in Git gives one a second life.
func tokenStart(ctx context.Context, set owned.Set, token string, now time.Time) (time.Time, error) {
	record := &corev1.ConfigMap{ObjectMeta: set.Meta(set.Cluster.Name + "-join-tokens")}
	if _, err := set.Load(ctx, record); err != nil {
		return time.Time{}, err
	}
	if start, known := record.Data[tenant.Hash(token)]; known {
		return time.Parse(time.RFC3339, start)
	}
	if record.Data == nil {
		record.Data = map[string]string{}
	}
	record.Data[tenant.Hash(token)] = now.UTC().Format(time.RFC3339)
	return now, set.Save(ctx, record)
}
