package cluster

import (
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"nestling.example/nestling/manager/shares"
	"nestling.example/nestling/tenant"
)

// The ClusterRoles in config/rbac that hold an agent's rights.
const (
	agentNamespaceRole = "nestling-agent-namespace"
	agentClusterRole   = "nestling-agent-cluster"
)

func (s *scope) agentSubject() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: s.Cluster.Namespace, Name: s.Cluster.ObjectName(tenant.Agent)}}
}

func roleRef(kind, name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}

// ledgerRole is all that the agent may do in the control plane namespace.
func (s *scope) ledgerRole() *rbacv1.Role {
	return &rbacv1.Role{ObjectMeta: s.agentMeta(), Rules: []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{s.ledgerName()},
		Verbs: []string{"get", "list", "watch", "patch"},
	}, {
		APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{s.agentMeta().Name},
		Verbs: []string{"list", "watch"},
	}, {
		APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"}, ResourceNames: []string{s.agentMeta().Name},
		Verbs: []string{"get", "update"},
	}}}
}

func (s *scope) ledgerBinding() *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{ObjectMeta: s.agentMeta(), Subjects: s.agentSubject(), RoleRef: roleRef("Role", s.agentMeta().Name)}
}

func (s *scope) agentClusterBinding() *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "nestling-agent-" + string(s.Cluster.ID())},
		Subjects:   s.agentSubject(),
		RoleRef:    roleRef("ClusterRole", agentClusterRole),
	}
}

func (s *scope) agentNamespaceBinding(hostNamespace string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: hostNamespace, Name: "nestling-agent"},
		Subjects:   s.agentSubject(),
		RoleRef:    roleRef("ClusterRole", agentNamespaceRole),
	}
}

func (s *scope) sharedBinding(hostNamespace string) *rbacv1.RoleBinding {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: hostNamespace, Name: shares.Name},
		Subjects:   s.agentSubject(),
		RoleRef:    roleRef("Role", shares.Name),
	}
}
