apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: nested
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: NestedClusterTemplate, name: nested}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: NestedControlPlaneTemplate, name: nested}
  variables:
    - name: size
      required: true
      schema:
        openAPIV3Schema:
          description: How much CPU and memory the API server and etcd request.
          type: string
          enum: [Small, Medium, Large]
          default: Small
    - name: expose
      required: true
      schema:
        openAPIV3Schema:
          description: How the API is reached from outside the host, as in a NestedCluster's spec.expose.
          type: object
          default: {type: ClusterIP}
          properties:
            type: {type: string, enum: [ClusterIP, NodePort, LoadBalancer, Gateway]}
            hostname: {type: string, maxLength: 253}
            annotations: {type: object, additionalProperties: {type: string}}
            parentRef:
              type: object
              required: [name]
              properties:
                name: {type: string, maxLength: 253}
                namespace: {type: string, maxLength: 63}
                sectionName: {type: string, maxLength: 253}
    - name: quota
      required: false
      schema:
        openAPIV3Schema:
          description: The tenant's totals, as in a NestedCluster's spec.workloads.quota.
          type: object
          additionalProperties: {x-kubernetes-int-or-string: true}
  patches:
    - name: quota
      enabledIf: '{{ if .quota }}true{{ end }}'
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: NestedClusterTemplate
            matchResources: {infrastructureCluster: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/workloads/quota, valueFrom: {variable: quota}}
    - name: expose
      definitions:
        - selector:
            apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
            kind: NestedClusterTemplate
            matchResources: {infrastructureCluster: true}
          jsonPatches:
            - {op: add, path: /spec/template/spec/expose, valueFrom: {variable: expose}}
    - name: size
      enabledIf: '{{ ne .size "Small" }}'
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1beta1
            kind: NestedControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/apiServer/resources
              valueFrom:
                template: |
                  requests: {{ if eq .size "Large" }}{cpu: "1", memory: 4Gi}{{ else }}{cpu: 200m, memory: 1Gi}{{ end }}
            - op: add
              path: /spec/template/spec/etcd/resources
              valueFrom:
                template: |
                  requests: {{ if eq .size "Large" }}{cpu: 500m, memory: 1Gi}{{ else }}{cpu: 100m, memory: 256Mi}{{ end }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: NestedClusterTemplate
metadata:
  name: nested
spec:
  template:
    spec:
      workloads: {} # A patch needs it.
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: NestedControlPlaneTemplate
metadata:
  name: nested
spec:
  template:
    spec:
      apiServer: {} # The patches need these two.
      etcd: {}
