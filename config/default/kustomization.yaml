namespace: nestling-system
resources:
  - ../crd
  - ../rbac
  - ../isolation
  - ../manager
  - ../webhook
labels:
  - pairs:
      cluster.x-k8s.io/provider: infrastructure-nested
