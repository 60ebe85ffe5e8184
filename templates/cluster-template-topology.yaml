apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
  namespace: "${NAMESPACE}"
spec:
  topology:
    classRef:
      name: nested
    version: "${KUBERNETES_VERSION:=v1.34.3}"
    variables:
      - name: size
        value: "${NESTED_SIZE:=Small}"
      - name: expose
        value:
          type: "${NESTED_EXPOSE:=ClusterIP}"
