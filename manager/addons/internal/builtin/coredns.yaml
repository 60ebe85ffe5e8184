apiVersion: v1
kind: ServiceAccount
metadata: {name: coredns, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "system:coredns"}
rules:
  - {apiGroups: [""], resources: [endpoints, namespaces, pods, services], verbs: [list, watch]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "system:coredns"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:coredns"}
subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data:
  Corefile: |
    .:53 {
        errors
        health
        ready
        kubernetes ${SERVICE_DOMAIN} in-addr.arpa ip6.arpa {
            pods insecure
            fallthrough in-addr.arpa ip6.arpa
        }
        forward . /etc/resolv.conf
        cache 30 {
            disable success ${SERVICE_DOMAIN}
            disable denial ${SERVICE_DOMAIN}
        }
        reload
        loadbalance
        import /etc/coredns-custom/*.override
    }
    import /etc/coredns-custom/*.server
---
apiVersion: v1
kind: Service
metadata:
  name: kube-dns
  namespace: kube-system
  labels: {k8s-app: kube-dns, kubernetes.io/name: CoreDNS}
spec:
  ${CLUSTER_IP}
  selector: {k8s-app: kube-dns}
  ports:
    - {name: dns, port: 53, targetPort: 53, protocol: UDP}
    - {name: dns-tcp, port: 53, targetPort: 53, protocol: TCP}
---
# No ordinary pod preempts DNS, and its own upgrade preempts none.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: nestling-dns}
value: 1000000000
preemptionPolicy: Never
---
# It gives no replica count, so that the cluster's admin can scale it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coredns
  namespace: kube-system
  labels: {k8s-app: kube-dns}
spec:
  selector:
    matchLabels: {k8s-app: kube-dns}
  template:
    metadata:
      labels: {k8s-app: kube-dns}
    spec:
      serviceAccountName: coredns
      priorityClassName: nestling-dns
      nodeSelector: {kubernetes.io/os: linux}
      dnsPolicy: Default
      securityContext: {runAsNonRoot: true, ${USER}seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: config, configMap: {name: coredns}}
        - {name: custom, configMap: {name: coredns-custom, optional: true}}
      containers:
        - name: coredns
          image: "${IMAGE_REPOSITORY}/${COREDNS_IMAGE}"
          args: [-conf, /etc/coredns/Corefile]
          ports: [{name: dns, containerPort: 53, protocol: UDP}, {name: dns-tcp, containerPort: 53, protocol: TCP}]
          volumeMounts:
            - {name: config, mountPath: /etc/coredns, readOnly: true}
            - {name: custom, mountPath: /etc/coredns-custom, readOnly: true}
          resources:
            requests: {cpu: 10m, memory: 24Mi}
          startupProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 1, failureThreshold: 600, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /health, port: 8080}, periodSeconds: 20, failureThreshold: 6, timeoutSeconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # The official program has this file capability, and does not start without it.
            capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
