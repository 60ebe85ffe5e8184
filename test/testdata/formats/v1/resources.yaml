apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NestedPolicy
metadata:
  annotations: {}
  name: formats-v1
spec:
  limits:
    quota:
      pods: 50
    serviceTypes: []
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: formats-v1
  priority: 100
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  annotations: {}
  finalizers:
  - cluster.cluster.x-k8s.io
  name: dev
  namespace: formats-v1
spec:
  controlPlaneEndpoint:
    host: dev-apiserver.formats-v1.svc
    port: 443
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: NestedControlPlane
    name: dev
  infrastructureRef:
    apiGroup: infrastructure.cluster.x-k8s.io
    kind: NestedCluster
    name: dev
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NestedCluster
metadata:
  annotations: {}
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    cluster.x-k8s.io/cluster-name: dev
  name: dev
  namespace: formats-v1
spec:
  controlPlaneEndpoint:
    host: dev-apiserver.formats-v1.svc
    port: 443
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: NestedControlPlane
metadata:
  annotations:
    clusterctl.cluster.x-k8s.io/block-move: clusterctl move carries no volume; run
      `nestling backup --for-move` first
    nestling.cluster.x-k8s.io/backup: "2026-12-26T09:00:19.534270385Z"
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    cluster.x-k8s.io/cluster-name: dev
  name: dev
  namespace: formats-v1
spec:
  apiServer:
    encryption:
      secretKeyRef:
        key: config.yaml
        name: encryption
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
---
apiVersion: addons.cluster.x-k8s.io/v1beta1
kind: NestedAddon
metadata:
  annotations: {}
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    cluster.x-k8s.io/cluster-name: dev
  name: frozen
  namespace: formats-v1
spec:
  clusterRef:
    name: dev
  manifests:
  - configMapRef:
      name: frozen
---
apiVersion: addons.cluster.x-k8s.io/v1beta1
kind: NestedCredential
metadata:
  annotations:
    nestling.cluster.x-k8s.io/valid-until: "2026-12-26T10:00:19Z"
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    cluster.x-k8s.io/cluster-name: dev
  name: frozen
  namespace: formats-v1
spec:
  clusterRef:
    name: dev
  clusterRoleName: view
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: ProviderServiceAccount
metadata:
  annotations: {}
  finalizers:
  - nestling.cluster.x-k8s.io/cleanup
  labels:
    cluster.x-k8s.io/cluster-name: dev
  name: dashboard
  namespace: formats-v1
spec:
  clusterRef:
    name: dev
  rules:
  - apiGroups:
    - cluster.x-k8s.io
    resources:
    - clusters
    verbs:
    - get
    - list
  targetNamespace: dashboard
  targetSecretName: host-access
