# The manager binds this in each of a tenant's host namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nestling-agent-namespace
rules:
  - apiGroups: [""]
    resources: [configmaps, pods, secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/attach, pods/exec, pods/portforward]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
---
# This is all that an agent may do outside its tenant's namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nestling-agent-cluster
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
