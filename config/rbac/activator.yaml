apiVersion: v1
kind: ServiceAccount
metadata:
  name: nestling-activator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nestling-activator
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [nestling-activator]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [nestling-activator-requests]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nestling-activator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nestling-activator}
subjects:
  - {kind: ServiceAccount, name: nestling-activator}
