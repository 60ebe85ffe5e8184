resources:
  - manager.yaml
  - stats.yaml
  - issuer.yaml
  - activator.yaml
