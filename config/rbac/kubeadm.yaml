# Cluster API's kubeadm bootstrap provider reads a control plane's version, and brings that right only for its own kind.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nestling-kubeadm-bootstrap
rules:
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [nestedcontrolplanes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nestling-kubeadm-bootstrap
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nestling-kubeadm-bootstrap}
subjects:
  # clusterctl would move a subject of the kind ServiceAccount into Nestling's namespace.
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: system:serviceaccount:capi-kubeadm-bootstrap-system:capi-kubeadm-bootstrap-manager
