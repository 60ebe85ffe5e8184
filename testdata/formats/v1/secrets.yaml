apiVersion: v1
data:
  etcd-cluster-state: ZXhpc3Rpbmc=
  etcd-peers: ZGV2LWV0Y2QtMD1odHRwczovL2Rldi1ldGNkLTAuZGV2LWV0Y2QuZm9ybWF0cy12MS5zdmM6MjM4MA==
  state.json: eyJldGNkIjp7Imhhc1NlcnZlZCI6dHJ1ZSwidm9sdW1lcyI6eyIwIjoiYTc0MzdiOGUtMjVkNS00YWE4LWFlYmYtNmRlOGZjMzQ5ZjVkIn19LCJ2ZXJzaW9ucyI6eyJzdGFydGVkIjoidjEuMzQuMyIsInNlcnZlZCI6InYxLjM0LjMiLCJjb21wbGV0ZSI6InYxLjM0LjMifSwibGluZSI6InBqZ2t2byIsImJhY2t1cHMiOlsiZm9ybWF0cy12MS9kZXYvMjAyNjEyMjVUMTY0OTU2LjM3MFotcGpna3ZvLmJhY2t1cCJdLCJiYWNrZWRVcCI6IjIwMjYtMTItMjVUMTY6NDk6NTZaIiwiYW5zd2VycyI6W3siYW5ub3RhdGlvbiI6Im5lc3RsaW5nLmNsdXN0ZXIueC1rOHMuaW8vYmFja3VwIiwidmFsdWUiOiIyMDI2LTEyLTI1VDE2OjQ5OjUzLjk2OTYwMjI3NVoiLCJiYWNrdXAiOiJmb3JtYXRzLXYxL2Rldi8yMDI2MTIyNVQxNjQ5NTYuMzcwWi1wamdrdm8uYmFja3VwIn1dfQ==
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
  granted.dashboard: 7abafb22-2514-435e-8d75-dc0226d3119a
  granted.default: 3c41a9f3-d240-46e7-8417-78ddb0187e70
  granted.kube-system: c0832cef-9a4a-4280-8743-4641d321bd0c
  wanted.dashboard: 7abafb22-2514-435e-8d75-dc0226d3119a
  wanted.default: 3c41a9f3-d240-46e7-8417-78ddb0187e70
  wanted.kube-system: c0832cef-9a4a-4280-8743-4641d321bd0c
kind: ConfigMap
metadata:
  labels:
    app.kubernetes.io/managed-by: nestling
    cluster.x-k8s.io/cluster-name: dev
    nestling.cluster.x-k8s.io/tenant: dev-yofo6ufbpyj5
  name: dev-vn-agent-namespaces
  namespace: formats-v1
