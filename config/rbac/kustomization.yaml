resources:
  - manager.yaml
  - agent.yaml
