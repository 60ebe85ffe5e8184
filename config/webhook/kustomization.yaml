resources:
  - webhooks.yaml
patches:
  - path: hostnames.yaml
