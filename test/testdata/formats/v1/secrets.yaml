apiVersion: v1
data:
  etcd-cluster-state: ZXhpc3Rpbmc=
  etcd-peers: ZGV2LWV0Y2QtMD1odHRwczovL2Rldi1ldGNkLTAuZGV2LWV0Y2QuZm9ybWF0cy12MS5zdmM6MjM4MA==
  state.json: eyJmb3JtYXQiOjEsImV0Y2QiOnsiaGFzU2VydmVkIjp0cnVlLCJ2b2x1bWVzIjp7IjAiOiJmMzMyNjdjNC04YWMxLTQ0ODMtODY3Yy01NjRiZWMyZmVkZjIifX0sInZlcnNpb25zIjp7InN0YXJ0ZWQiOiJ2MS4zNC4zIiwic2VydmVkIjoidjEuMzQuMyIsImNvbXBsZXRlIjoidjEuMzQuMyJ9LCJsaW5lIjoiY29udmZwIiwiYmFja3VwcyI6WyJmb3JtYXRzLXYxL2Rldi8yMDI2MTIyNlQwOTAwMjEuMjk4Wi1jb252ZnAuYmFja3VwIl0sImJhY2tlZFVwIjoiMjAyNi0xMi0yNlQwOTowMDoyMVoiLCJhbnN3ZXJzIjpbeyJhbm5vdGF0aW9uIjoibmVzdGxpbmcuY2x1c3Rlci54LWs4cy5pby9iYWNrdXAiLCJ2YWx1ZSI6IjIwMjYtMTItMjZUMDk6MDA6MTkuNTM0MjcwMzg1WiIsImJhY2t1cCI6ImZvcm1hdHMtdjEvZGV2LzIwMjYxMjI2VDA5MDAyMS4yOThaLWNvbnZmcC5iYWNrdXAifV19
kind: Secret
metadata:
  labels:
    app.kubernetes.io/managed-by: nestling
    cluster.x-k8s.io/cluster-name: dev
    nestling.cluster.x-k8s.io/tenant: dev-yofo6ufbpyj5
  name: dev-state
  namespace: formats-v1
type: cluster.x-k8s.io/secret
---
apiVersion: v1
data:
  backup.json: eyJlbmRwb2ludCI6Imh0dHA6Ly8yMDMuMC4xMTMuMTo4MzMzIiwiYnVja2V0IjoiYmFja3VwcyIsInByZWZpeCI6InNpdGUvIiwiYWNjZXNzS2V5SUQiOiJ0ZXN0ZXIiLCJzZWNyZXRBY2Nlc3NLZXkiOiJub3QgYSBzZWNyZXQgYXQgYWxsIiwia2V5IjoidGhpcyBrZXkgb3BlbnMgdGhlIGJhY2t1cHMgb2YgdGVzdHMgYW5kIG5vIG90aGVycyJ9
  encryption.json: eyJhcGlWZXJzaW9uIjoiYXBpc2VydmVyLmNvbmZpZy5rOHMuaW8vdjEiLCJraW5kIjoiRW5jcnlwdGlvbkNvbmZpZ3VyYXRpb24iLCJyZXNvdXJjZXMiOlt7InByb3ZpZGVycyI6W3sic2VjcmV0Ym94Ijp7ImtleXMiOlt7Im5hbWUiOiJmaXJzdCIsInNlY3JldCI6ImRHaHBjblI1TFhSM2J5QmllWFJsY3lCbWIzSWdkR1Z6ZEhNZ2IyNXNlUzQ9In1dfX0seyJpZGVudGl0eSI6e319XSwicmVzb3VyY2VzIjpbInNlY3JldHMiXX1dfQ==
kind: Secret
metadata:
  labels:
    app.kubernetes.io/managed-by: nestling
    cluster.x-k8s.io/cluster-name: dev
    nestling.cluster.x-k8s.io/tenant: dev-yofo6ufbpyj5
  name: dev-inputs
  namespace: formats-v1
type: cluster.x-k8s.io/secret
---
apiVersion: v1
data:
  AWS_ACCESS_KEY_ID: dGVzdGVy
  AWS_SECRET_ACCESS_KEY: bm90IGEgc2VjcmV0IGF0IGFsbA==
  key: dGhpcyBrZXkgb3BlbnMgdGhlIGJhY2t1cHMgb2YgdGVzdHMgYW5kIG5vIG90aGVycwo=
kind: Secret
metadata:
  labels:
    addons.cluster.x-k8s.io/shareable: "true"
  name: backups
  namespace: formats-v1
type: Opaque
---
apiVersion: v1
data:
  config.yaml: YXBpVmVyc2lvbjogYXBpc2VydmVyLmNvbmZpZy5rOHMuaW8vdjEKa2luZDogRW5jcnlwdGlvbkNvbmZpZ3VyYXRpb24KcmVzb3VyY2VzOgogIC0gcmVzb3VyY2VzOiBbc2VjcmV0c10KICAgIHByb3ZpZGVyczoKICAgICAgLSBzZWNyZXRib3g6IHtrZXlzOiBbe25hbWU6IGZpcnN0LCBzZWNyZXQ6IGRHaHBjblI1TFhSM2J5QmllWFJsY3lCbWIzSWdkR1Z6ZEhNZ2IyNXNlUzQ9fV19CiAgICAgIC0gaWRlbnRpdHk6IHt9Cg==
kind: Secret
metadata:
  labels:
    cluster.x-k8s.io/cluster-name: dev
  name: encryption
  namespace: formats-v1
type: Opaque
---
apiVersion: v1
data:
  addon.yaml: |-
    {apiVersion: v1, kind: ConfigMap, metadata: {name: kept}, data: {by: addon}}
    ---
    {apiVersion: v1, kind: ConfigMap, metadata: {name: dropped}, data: {by: addon}}
kind: ConfigMap
metadata:
  annotations: {}
  labels:
    addons.cluster.x-k8s.io/shareable: "true"
  name: frozen
  namespace: formats-v1
---
apiVersion: v1
data:
  granted.dashboard: 73aec101-0fef-4a68-aeed-cd88b095a7dd
  granted.default: 094956a4-83c9-47bb-85e8-f5da5a7f0a02
  granted.kube-system: fe9e7bc9-65b4-479d-bebc-15154b480d35
  wanted.dashboard: 73aec101-0fef-4a68-aeed-cd88b095a7dd
  wanted.default: 094956a4-83c9-47bb-85e8-f5da5a7f0a02
  wanted.kube-system: fe9e7bc9-65b4-479d-bebc-15154b480d35
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/managed-by: nestling
    cluster.x-k8s.io/cluster-name: dev
    nestling.cluster.x-k8s.io/tenant: dev-yofo6ufbpyj5
  name: dev-vn-agent-namespaces
  namespace: formats-v1
