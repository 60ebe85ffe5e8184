apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NestedPool
metadata:
  annotations:
    cluster.x-k8s.io/paused: ""
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  name: ci
  namespace: formats-v2
spec:
  size: 1
  template:
    controlPlane:
      etcd:
        storage:
          type: Ephemeral
    labels:
      purpose: ci
    version: v1.34.3
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  annotations:
    nestling.cluster.x-k8s.io/deletion-policy: Delete
    nestling.cluster.x-k8s.io/template: pdh47btkwhfz
  finalizers:
  - cluster.cluster.x-k8s.io
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    nestling.cluster.x-k8s.io/pool: ci
    purpose: ci
  name: ci-6hbrv9zszw
  namespace: formats-v2
spec:
  controlPlaneEndpoint:
    host: ci-6hbrv9zszw-apiserver.formats-v2.svc
    port: 443
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: NestedControlPlane
    name: ci-6hbrv9zszw
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: NestedCluster
    name: ci-6hbrv9zszw
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NestedCluster
metadata:
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    cluster.x-k8s.io/cluster-name: ci-6hbrv9zszw
  name: ci-6hbrv9zszw
  namespace: formats-v2
spec:
  controlPlaneEndpoint:
    host: ci-6hbrv9zszw-apiserver.formats-v2.svc
    port: 443
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: NestedControlPlane
metadata:
  annotations:
    clusterctl.cluster.x-k8s.io/block-move: clusterctl move carries no volume; run
      `nestling backup --for-move` first
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    cluster.x-k8s.io/cluster-name: ci-6hbrv9zszw
  name: ci-6hbrv9zszw
  namespace: formats-v2
spec:
  etcd:
    storage:
      type: Ephemeral
  replicas: 1
  version: v1.34.3
