apiVersion: v1
data:
  ca: next-ikrvr
kind: ConfigMap
metadata:
  name: trust
  namespace: formats-v2
---
apiVersion: v1
data:
  password: bmV4dC1pa3J2cg==
kind: Secret
metadata:
  name: login
  namespace: formats-v2
type: Opaque
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app: orders
  name: orders
  namespace: formats-v2
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - name: "8080"
    port: 8080
    protocol: TCP
    targetPort: 8080
  selector:
    app: orders
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NestedShare
metadata:
  annotations: {}
  name: formats-v2
spec:
  configMaps:
  - name: trust
    namespace: formats-v2
    targetNamespace: company
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: formats-v2
  secrets:
  - name: login
    namespace: formats-v2
    targetNamespace: company
  services:
  - name: orders
    namespace: formats-v2
    targetNamespace: company
