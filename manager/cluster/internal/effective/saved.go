package effective

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"nestling.example/nestling/internal/owned"
	"nestling.example/nestling/internal/report"
	"nestling.example/nestling/tenant"
)

// ExportsAnnotation is on the agent's ConfigMap, and has a Config's Exports with spaces between them. Only the manager reads it.
const ExportsAnnotation = tenant.Domain + "/exports"

// Saved is what a tenant has last been given.
type Saved struct {
	tenant.Config
	// Exports count only if HasExports is set. An earlier Nestling saved none.
	Exports    []string
	HasExports bool
}

func (s *Saved) lacksExport(key string) bool { return s.HasExports && !slices.Contains(s.Exports, key) }

// LoadSaved returns nil unless the tenant has a config of its own that can be read.
func LoadSaved(ctx context.Context, set owned.Set) (saved *Saved, _ error) {
	record := &corev1.ConfigMap{ObjectMeta: set.Meta(set.Cluster.ObjectName(tenant.Agent))}
	found, err := set.Load(ctx, record)
	if err != nil && !report.IsWaiting(err) {
		return nil, err
	}
	if config, invalid := tenant.ParseConfig([]byte(record.Data[tenant.ConfigKey])); found && invalid == nil {
		exports, hasExports := record.Annotations[ExportsAnnotation]
		saved = &Saved{Config: config, Exports: strings.Fields(exports), HasExports: hasExports}
	}
	return saved, nil
}
