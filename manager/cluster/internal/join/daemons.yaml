# What runs on every node. It uses the node's own network, so that it works before there is a network plugin.
apiVersion: v1
kind: ServiceAccount
metadata: {name: "${KONNECTIVITY_AGENT}", namespace: kube-system}
automountServiceAccountToken: false
---
# This agent is for its own node's kubelet.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: konnectivity-agent, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: konnectivity-agent}
  template:
    metadata:
      labels: {k8s-app: konnectivity-agent}
    spec:
      serviceAccountName: "${KONNECTIVITY_AGENT}"
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      nodeSelector: {kubernetes.io/os: linux}
      securityContext: {runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - name: login
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: "${KONNECTIVITY_AUDIENCE}"}
              - configMap: {name: kube-root-ca.crt}
      containers:
        - name: agent
          image: "${REPOSITORY}/${KONNECTIVITY_IMAGE}"
          command: [/proxy-agent]
          args:
            - "--proxy-server-host=${HOST}"
            - "--proxy-server-port=${PORT}"
            - "--alpn-proto=${KONNECTIVITY_PROTOCOL}"
            - --ca-cert=/login/ca.crt
            - --service-account-token-path=/login/token
            - --agent-identifiers=ipv4=$(NODE_IP)
            # By this it finds each API server's pod behind the one address, a new one too.
            - --sync-forever
            - --sync-interval=3s
            - --sync-interval-cap=10s
            - --health-server-host=127.0.0.1
          env: [{name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}]
          volumeMounts: [{name: login, mountPath: /login, readOnly: true}]
          resources: {requests: {cpu: 10m, memory: 24Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
# This one is for webhooks and aggregated APIs. It tolerates no taint, and so starts only on a node whose network is ready.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: konnectivity-router, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: konnectivity-router}
  template:
    metadata:
      labels: {k8s-app: konnectivity-router}
    spec:
      serviceAccountName: "${KONNECTIVITY_AGENT}"
      hostNetwork: true
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      securityContext: {runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - name: login
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: "${KONNECTIVITY_AUDIENCE}"}
              - configMap: {name: kube-root-ca.crt}
      containers:
        - name: agent
          image: "${REPOSITORY}/${KONNECTIVITY_IMAGE}"
          command: [/proxy-agent]
          args:
            - "--proxy-server-host=${HOST}"
            - "--proxy-server-port=${PORT}"
            - "--alpn-proto=${KONNECTIVITY_PROTOCOL}"
            - --ca-cert=/login/ca.crt
            - --service-account-token-path=/login/token
            - --agent-identifiers=default-route=true
            - --sync-forever
            - --sync-interval=3s
            - --sync-interval-cap=10s
            - --health-server-host=127.0.0.1
            - --health-server-port=8095
            - --admin-server-port=8096
          volumeMounts: [{name: login, mountPath: /login, readOnly: true}]
          resources: {requests: {cpu: 10m, memory: 24Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: nestling-relay, namespace: kube-system}
spec:
  selector:
    matchLabels: {k8s-app: nestling-relay}
  template:
    metadata:
      labels: {k8s-app: nestling-relay}
    spec:
      automountServiceAccountToken: false
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      nodeSelector: {kubernetes.io/os: linux}
      volumes: [{name: trust, configMap: {name: kube-root-ca.crt}}]
      containers:
        - name: relay
          image: "${NESTLING_IMAGE}"
          imagePullPolicy: IfNotPresent
          args: [relay, "--server=${ENDPOINT}", --ca=/trust/ca.crt]
          volumeMounts: [{name: trust, mountPath: /trust, readOnly: true}]
          resources: {requests: {cpu: 5m, memory: 32Mi}}
          # Only root keeps the capability with which it gives the node its address.
          securityContext: {runAsUser: 0, readOnlyRootFilesystem: true, capabilities: {drop: [ALL], add: [NET_ADMIN]}}
