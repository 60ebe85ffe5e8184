# It has no Service: a sleeping tenant's own Services lead to its pod, on ports that the manager chooses.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nestling-activator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: nestling-activator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: nestling-activator
        # The manager finds it by this label.
        cluster.x-k8s.io/provider: infrastructure-nested
    spec:
      serviceAccountName: nestling-activator
      # After SIGTERM it goes on answering its callers, for up to 25 seconds.
      terminationGracePeriodSeconds: 30
      nodeSelector: {kubernetes.io/os: linux}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: activator
          image: nestling.example/nestling
          imagePullPolicy: IfNotPresent
          args: [activator]
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          ports:
            - {name: probes, containerPort: 8080, protocol: TCP}
          startupProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 10
          resources:
            requests: {cpu: 1m, memory: 32Mi}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
