package view

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/internal/clusters"
)

// Row is a tenant in a list.
type Row struct{ namespace, name, status, version, endpoint, age, expires, tenant, message string }

// Heads is the first row.
var Heads = Row{"NAMESPACE", "NAME", "STATUS", "VERSION", "ENDPOINT", "AGE", "EXPIRES", "TENANT", "MESSAGE"}

// Row returns the tenant's.
func (p Parts) Row(now time.Time) Row {
	status, message := p.Summary()
	return Row{
		p.Cluster.Namespace, p.Cluster.Name, status, p.Plane.Spec.Version, p.endpoint(),
		duration.HumanDuration(now.Sub(p.Cluster.CreationTimestamp.Time)), output.Timestamp(p.Nested.Status.ExpirationTime),
		string(clusters.Tenant(p.Cluster).ID()), message,
	}
}

// Layout says which of the optional columns a list has.
type Layout struct{ WithNamespace, Wide, WithExpiry bool }

// Cells adds the column for the expiry if a cluster has one.
func (l Layout) Cells(rows []Row) (cells [][]string) {
	l.WithExpiry = l.WithExpiry || slices.ContainsFunc(rows, func(row Row) bool { return row != Heads && row.expires != "" })
	for _, row := range rows {
		shown := []string{row.name, row.status, row.version, row.endpoint, row.age}
		if l.WithNamespace {
			shown = slices.Insert(shown, 0, row.namespace)
		}
		if l.WithExpiry {
			shown = append(shown, row.expires)
		}
		if l.Wide {
			shown = append(shown, row.tenant, row.message)
		}
		cells = append(cells, shown)
	}
	return cells
}

// Changes returns the rows that look different now, apart from their age, and one for each tenant that has gone.
func (l Layout) Changes(before, after []Row) (changed []Row) {
	visible := func(row Row) Row {
		row.age = ""
		if !l.Wide {
			row.message = ""
		}
		return row
	}
	last := map[string]Row{}
	for _, row := range before {
		last[row.tenant] = row
	}
	for _, row := range after {
		if visible(row) != visible(last[row.tenant]) {
			changed = append(changed, row)
		}
		delete(last, row.tenant)
	}
	for _, row := range before {
		if _, isGone := last[row.tenant]; isGone {
			row.status, row.message = "Deleted", ""
			changed = append(changed, row)
		}
	}
	return changed
}
