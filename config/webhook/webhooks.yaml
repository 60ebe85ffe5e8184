# The manager fills in each caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: nestling-webhooks
webhooks:
  - &webhook
    name: nestedclusters.infrastructure.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-nestedcluster}
    rules:
      - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [nestedclusters], operations: [CREATE, UPDATE]}
    admissionReviewVersions: [v1]
    sideEffects: None
    # Labels and finalizers can change while the manager is down.
    matchConditions:
      - {name: spec-changes, expression: "oldObject == null || object.?spec != oldObject.?spec"}
  - <<: *webhook
    name: nestedcontrolplanes.controlplane.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-controlplane-cluster-x-k8s-io-v1beta1-nestedcontrolplane}
    rules:
      - {apiGroups: [controlplane.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [nestedcontrolplanes], operations: [CREATE, UPDATE]}
