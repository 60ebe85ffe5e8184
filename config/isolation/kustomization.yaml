resources:
  - priorities.yaml
  - agent-metadata.yaml
  - agent-pods.yaml
  - agent-objects.yaml
  - settings.yaml
