package view

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/util/conditions"

	addonsv1 "nestling.example/nestling/api/addons/v1beta1"
	controlplanev1 "nestling.example/nestling/api/controlplane/v1beta1"
	infrav1 "nestling.example/nestling/api/infrastructure/v1beta1"
	"nestling.example/nestling/cli/internal/output"
	"nestling.example/nestling/internal/clusters"
)

// Description is a tenant for scripts.
type Description struct {
	Namespace    string                                  `json:"namespace"`
	Name         string                                  `json:"name"`
	Status       string                                  `json:"status"`
	Message      string                                  `json:"message,omitempty"`
	Version      string                                  `json:"version"`
	Endpoint     string                                  `json:"endpoint"`
	Cluster      infrav1.NestedClusterStatus             `json:"cluster"`
	ControlPlane controlplanev1.NestedControlPlaneStatus `json:"controlPlane"`
}

// Description returns the tenant for scripts.
func (p Parts) Description() Description {
	status, message := p.Summary()
	return Description{
		p.Cluster.Namespace, p.Cluster.Name, status, message, p.Plane.Spec.Version, p.endpoint(), p.Nested.Status, p.Plane.Status,
	}
}

// Describe prints the tenant as a tree. addons are those of its namespace, and addonsErr says why they could not be listed.
func (p Parts) Describe(out io.Writer, addons []addonsv1.NestedAddon, addonsErr error, now time.Time) error {
	facts := []tree{
		{name: "Tenant", detail: string(clusters.Tenant(p.Cluster).ID())},
		{name: "Version", detail: p.Plane.Spec.Version},
		{name: "Address", detail: p.endpoint()},
	}
	if last := p.Plane.Status.LastActivity; !last.Time.IsZero() {
		facts = append(facts, tree{name: "Last used", detail: output.Timestamp(last.Time) + ", " + last.Cause})
	}
	if end := p.Nested.Status.ExpirationTime; !end.IsZero() {
		facts = append(facts, tree{name: "Expires", detail: output.Timestamp(end)})
	}
	facts = append(facts, p.components(), p.operations(now), p.limits(), p.certificates(now), p.addons(addons, addonsErr))
	status, _ := p.Summary()
	table := printers.GetNewTabWriter(out)
	tree{name: "Cluster " + p.Cluster.Namespace + "/" + p.Cluster.Name, detail: status, children: facts}.print(table, "", "")
	return table.Flush()
}

type tree struct {
	name, detail string
	children     []tree
}

func (t tree) print(out io.Writer, branch, indent string) {
	fmt.Fprintf(out, "%s%s\t%s\n", branch, t.name, printers.EscapeTerminal(strings.Join(strings.Fields(t.detail), " ")))
	for i, child := range t.children {
		if i == len(t.children)-1 {
			child.print(out, indent+"└─", indent+"  ")
		} else {
			child.print(out, indent+"├─", indent+"│ ")
		}
	}
}

func verdict(name string, good bool, reason, message string) tree {
	if good {
		return tree{name: name, detail: "✓"}
	}
	return tree{name: name, detail: "✗ " + reason + ": " + message}
}

func (s Step) leaf() tree { return verdict(s.Title, s.Done(), s.Reason, s.Message) }

func (p Parts) components() tree {
	components := tree{name: "Components"}
	steps := p.Steps()
	if p.Nested.IsDedicated() {
		steps = append(steps, p.step("DNS", p.Nested, infrav1.DNSAvailableCondition))
	} else {
		steps = append(steps, p.step("Namespaces", p.Nested, infrav1.NamespacesReadyCondition))
	}
	if conditions.Has(p.Nested, infrav1.BootstrapTokenReadyCondition) {
		steps = append(steps, p.step("Bootstrap token", p.Nested, infrav1.BootstrapTokenReadyCondition))
	}
	if conditions.Has(p.Nested, infrav1.SharesAvailableCondition) {
		steps = append(steps, p.step("Shares", p.Nested, infrav1.SharesAvailableCondition))
	}
	if conditions.Has(p.Plane, controlplanev1.IssuerPublishedCondition) {
		steps = append(steps, p.step("Issuer", p.Plane, controlplanev1.IssuerPublishedCondition))
	}
	for _, step := range steps {
		components.children = append(components.children, step.leaf())
	}
	return components
}

func (p Parts) operations(now time.Time) tree {
	backup := p.step("Backup", p.Plane, controlplanev1.BackedUpCondition)
	operations := tree{name: "Operations", children: []tree{
		p.step("Version", p.Plane, controlplanev1.VersionCurrentCondition).leaf(),
		p.step("etcd members", p.Plane, controlplanev1.EtcdMembersReadyCondition).leaf(),
		p.step("etcd space", p.Plane, controlplanev1.EtcdSpaceAvailableCondition).leaf(),
	}}
	switch newest := p.Plane.Status.Backups; {
	case p.Plane.Spec.Backup == nil:
		operations.children = append(operations.children, tree{name: backup.Title, detail: "none"})
	case backup.Done() && len(newest) > 0:
		age := duration.HumanDuration(now.Sub(newest[0].CreationTime.Time))
		operations.children = append(operations.children, tree{name: backup.Title, detail: age + " ago"})
	default:
		operations.children = append(operations.children, backup.leaf())
	}
	for _, notice := range []Step{
		p.step("Inputs", p.Plane, controlplanev1.InputsAvailableCondition),
		p.step("Restore", p.Plane, controlplanev1.RestoredCondition),
		p.step("Sleep", p.Plane, controlplanev1.CanSleepCondition),
		p.step("Idle deletion", p.Nested, infrav1.IdleTimeCountedCondition),
		p.step("Isolation", p.Nested, infrav1.NetworkIsolatedCondition),
	} {
		if notice.Status == metav1.ConditionFalse {
			operations.children = append(operations.children, notice.leaf())
		}
	}
	move := p.step("Move", p.Plane, controlplanev1.MovableCondition)
	operations.children = append(operations.children, tree{name: move.Title, detail: cmp.Or(move.Message, "prepared")})
	return operations
}

func (p Parts) limits() tree {
	status := p.Nested.Status
	limits := tree{name: "Policy", detail: cmp.Or(status.PolicyName, "built-in")}
	if conditions.IsFalse(p.Nested, infrav1.WithinPolicyCondition) {
		limits.detail += " " + p.step("", p.Nested, infrav1.WithinPolicyCondition).leaf().detail
	}
	for _, name := range slices.Sorted(maps.Keys(status.Quota.Hard)) {
		used, hard := status.Quota.Used[name], status.Quota.Hard[name]
		limits.children = append(limits.children, tree{name: string(name), detail: used.String() + " of " + hard.String()})
	}
	return limits
}

func (p Parts) certificates(now time.Time) tree {
	certificates := tree{name: "Certificates"}
	for _, notice := range []struct{ title, condition string }{
		{"CA rotation", controlplanev1.CACurrentCondition}, {"Key rotation", controlplanev1.SigningKeyCurrentCondition},
		{"External issuer", controlplanev1.ExternalCertificateAvailableCondition},
	} {
		if conditions.IsFalse(p.Plane, notice.condition) {
			certificates.children = append(certificates.children, p.step(notice.title, p.Plane, notice.condition).leaf())
		}
	}
	for _, certificate := range p.Plane.Status.Certificates {
		detail := "✗ expired at " + output.Timestamp(certificate.ExpirationTime)
		if left := certificate.ExpirationTime.Sub(now); left > 0 {
			detail = "expires in " + duration.HumanDuration(left)
		}
		certificates.children = append(certificates.children, tree{name: string(certificate.SecretName), detail: detail})
	}
	return certificates
}

func (p Parts) addons(all []addonsv1.NestedAddon, unreadable error) tree {
	if unreadable != nil {
		return tree{name: "Addons", detail: unreadable.Error()}
	}
	addons := tree{name: "Addons"}
	for _, addon := range all {
		if !clusters.Selects(&addon, p.Cluster, nil) {
			continue
		}
		leaf := Parts{}.step(addon.Name, &addon, clusterv1.ReadyCondition).leaf()
		if state, known := addon.StateIn(p.Cluster.Name); known {
			leaf = verdict(addon.Name, state.State == addonsv1.ReadyState, state.State, state.Message)
		}
		addons.children = append(addons.children, leaf)
	}
	if len(addons.children) == 0 {
		addons.detail = "none"
	}
	return addons
}
