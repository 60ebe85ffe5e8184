apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-proxy, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "kubeadm:node-proxier"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-proxier"}
subjects: [{kind: ServiceAccount, name: kube-proxy, namespace: kube-system}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-proxy, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: kube-proxy}
  template:
    metadata:
      labels: {k8s-app: kube-proxy}
    spec:
      serviceAccountName: kube-proxy
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      nodeSelector: {kubernetes.io/os: linux}
      volumes: [{name: lock, hostPath: {path: /run/xtables.lock, type: FileOrCreate}}]
      containers:
        - name: kube-proxy
          image: "${REPOSITORY}/kube-proxy:${VERSION}"
          command:
            - /usr/local/bin/kube-proxy
            - --hostname-override=$(NODE)
            - "--cluster-cidr=${POD_RANGES}"
            - "--proxy-mode=${PROXY_MODE}"
            - --conntrack-max-per-core=0
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            # It cannot use the Service that it has yet to set up.
            - {name: KUBERNETES_SERVICE_HOST, value: "${HOST}"}
            - {name: KUBERNETES_SERVICE_PORT, value: "${PORT}"}
          volumeMounts: [{name: lock, mountPath: /run/xtables.lock}]
          resources: {requests: {cpu: 10m, memory: 32Mi}}
          securityContext: {privileged: true}
