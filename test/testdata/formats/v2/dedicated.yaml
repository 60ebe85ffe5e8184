apiVersion: v1
data:
  etcd-cluster-state: ZXhpc3Rpbmc=
  etcd-peers: bGFiLWV0Y2QtMD1odHRwczovL2xhYi1ldGNkLTAubGFiLWV0Y2QuZm9ybWF0cy12Mi5zdmM6MjM4MA==
  state.json: eyJmb3JtYXQiOjIsImV0Y2QiOnsiaGFzU2VydmVkIjp0cnVlLCJ2ZXJzaW9uIjoiMy42LjUtMCIsInZvbHVtZXMiOnsiMCI6ImI4NDM2YzNmLWMwZDUtNGQ2Zi04ZDQ4LWM0Y2I5MGUxNGI4MiJ9fSwidmVyc2lvbnMiOnsic3RhcnRlZCI6InYxLjM0LjMiLCJzZXJ2ZWQiOiJ2MS4zNC4zIiwiY29tcGxldGUiOiJ2MS4zNC4zIn0sImRlZGljYXRlZE5vZGVzIjp0cnVlLCJsaW5lIjoicmY1aGV3IiwiYmFja3VwcyI6WyJmb3JtYXRzLXYyL2xhYi8yMDI3MDEwMlQxMzIyNDguMDM5Wi1yZjVoZXcuYmFja3VwIl0sImJhY2tlZFVwIjoiMjAyNy0wMS0wMlQxMzoyMjo0OFoiLCJhbnN3ZXJzIjpbeyJhbm5vdGF0aW9uIjoibmVzdGxpbmcuY2x1c3Rlci54LWs4cy5pby9iYWNrdXAiLCJ2YWx1ZSI6IjIwMjctMDEtMDJUMTM6MjI6NDYuNDQ3MzgxMThaIiwiYmFja3VwIjoiZm9ybWF0cy12Mi9sYWIvMjAyNzAxMDJUMTMyMjQ4LjAzOVotcmY1aGV3LmJhY2t1cCJ9XX0=
kind: Secret
metadata:
  labels:
    app.kubernetes.io/managed-by: nestling
    cluster.x-k8s.io/cluster-name: lab
    clusterctl.cluster.x-k8s.io/move: ""
    nestling.cluster.x-k8s.io/tenant: lab-tk3vbrjtnl6c
  name: lab-state
  namespace: formats-v2
type: cluster.x-k8s.io/secret
---
apiVersion: v1
data:
  backup.json: eyJlbmRwb2ludCI6Imh0dHA6Ly8yMDMuMC4xMTMuMTo4MzMzIiwiYnVja2V0IjoiYmFja3VwcyIsInByZWZpeCI6InNpdGUvIiwiYWNjZXNzS2V5SUQiOiJ0ZXN0ZXIiLCJzZWNyZXRBY2Nlc3NLZXkiOiJub3QgYSBzZWNyZXQgYXQgYWxsIiwia2V5IjoidGhpcyBrZXkgb3BlbnMgdGhlIGJhY2t1cHMgb2YgdGVzdHMgYW5kIG5vIG90aGVycyJ9
kind: Secret
metadata:
  labels:
    app.kubernetes.io/managed-by: nestling
    cluster.x-k8s.io/cluster-name: lab
    clusterctl.cluster.x-k8s.io/move: ""
    nestling.cluster.x-k8s.io/tenant: lab-tk3vbrjtnl6c
  name: lab-inputs
  namespace: formats-v2
type: cluster.x-k8s.io/secret
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  annotations:
    nestling.cluster.x-k8s.io/deletion-policy: Delete
  finalizers:
  - cluster.cluster.x-k8s.io
  - nestling.cluster.x-k8s.io/cleanup
  name: lab
  namespace: formats-v2
spec:
  controlPlaneEndpoint:
    host: formats-v2.sandbox.test
    port: 443
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: NestedControlPlane
    name: lab
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: NestedCluster
    name: lab
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NestedCluster
metadata:
  annotations: {}
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    cluster.x-k8s.io/cluster-name: lab
  name: lab
  namespace: formats-v2
spec:
  controlPlaneEndpoint:
    host: formats-v2.sandbox.test
    port: 443
  expose:
    hostname: formats-v2.sandbox.test
    type: LoadBalancer
  nodes:
    type: Dedicated
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: NestedControlPlane
metadata:
  annotations:
    clusterctl.cluster.x-k8s.io/block-move: clusterctl move carries no volume; run
      `nestling backup --for-move` first
    nestling.cluster.x-k8s.io/backup: "2027-01-02T13:22:46.44738118Z"
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    cluster.x-k8s.io/cluster-name: lab
  name: lab
  namespace: formats-v2
spec:
  backup:
    passphraseSecretKeyRef:
      key: key
      name: backups
    s3:
      bucket: backups
      credentialsSecretRef:
        name: backups
      endpoint: http://203.0.113.1:8333
      prefix: site/
  replicas: 1
  version: v1.34.3
