namespace: nestling-system
resources:
  - ../crd
  - ../rbac
  - ../manager
  - ../webhook
labels:
  - pairs:
      cluster.x-k8s.io/provider: infrastructure-nested
