resources:
  - controlplane.cluster.x-k8s.io_nestedcontrolplanes.yaml
  - infrastructure.cluster.x-k8s.io_nestedclusters.yaml
