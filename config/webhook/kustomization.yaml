resources:
  - webhooks.yaml
