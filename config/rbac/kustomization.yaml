resources:
  - manager.yaml
  - agent.yaml
  - users.yaml
  - stats.yaml
  - issuer.yaml
  - activator.yaml
  - kubeadm.yaml
