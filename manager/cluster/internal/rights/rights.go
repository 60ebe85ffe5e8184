// Package rights builds the roles and bindings that give an agent its rights on the host.
package rights

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/manager/cluster/internal/parts"
	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

// The ClusterRoles in config/rbac that hold an agent's rights.
const (
	namespaceRole = "nestling-agent-namespace"
	clusterRole   = "nestling-agent-cluster"
)

// LedgerRole is all that the agent may do in the control plane namespace.
func LedgerRole(t parts.Tenant) *rbacv1.Role {
	agent := t.Meta(tenant.Agent)
	return &rbacv1.Role{ObjectMeta: agent, Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{t.LedgerMeta().Name},
		Verbs: []string{"get", "list", "watch", "patch"},
	}, {
		APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{agent.Name},
		Verbs: []string{"list", "watch"},
	}, {
		APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"}, ResourceNames: []string{agent.Name},
		Verbs: []string{"get", "update"},
	}}}
}

// LedgerBinding gives the agent its LedgerRole.
func LedgerBinding(t parts.Tenant) *rbacv1.RoleBinding {
	agent := t.Meta(tenant.Agent)
	return &rbacv1.RoleBinding{ObjectMeta: agent, Subjects: subjects(t), RoleRef: roleRef("Role", agent.Name)}
}

// ClusterBinding lets the agent read the kinds that have no namespace, such as nodes.
func ClusterBinding(t parts.Tenant) *rbacv1.ClusterRoleBinding {
	name := metav1.ObjectMeta{Name: "nestling-agent-" + string(t.ID())}
	return &rbacv1.ClusterRoleBinding{ObjectMeta: name, Subjects: subjects(t), RoleRef: roleRef("ClusterRole", clusterRole)}
}

// NamespaceBinding lets the agent work in a host namespace.
func NamespaceBinding(t parts.Tenant, namespace string) *rbacv1.RoleBinding {
	name := metav1.ObjectMeta{Namespace: namespace, Name: "nestling-agent"}
	return &rbacv1.RoleBinding{ObjectMeta: name, Subjects: subjects(t), RoleRef: roleRef("ClusterRole", namespaceRole)}
}

// SharedBinding lets the agent write the offered kinds in a host namespace.
func SharedBinding(t parts.Tenant, namespace string) *rbacv1.RoleBinding {
	name := metav1.ObjectMeta{Namespace: namespace, Name: shares.Name}
	return &rbacv1.RoleBinding{ObjectMeta: name, Subjects: subjects(t), RoleRef: roleRef("Role", shares.Name)}
}

// IsForWorkloads reports whether a binding is a NamespaceBinding or a SharedBinding.
func IsForWorkloads(binding *rbacv1.RoleBinding) bool {
	return binding.RoleRef.Name == namespaceRole || binding.RoleRef.Name == shares.Name
}

func subjects(t parts.Tenant) []rbacv1.Subject {
	agent := t.Meta(tenant.Agent)
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: agent.Namespace, Name: agent.Name}}
}

func roleRef(kind, name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}
