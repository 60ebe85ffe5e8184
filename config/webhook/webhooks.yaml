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
    matchConditions:
      - name: spec-changes-or-nodes-are-affected
        expression: >-
          oldObject == null || object.?spec != oldObject.?spec ||
          ['rotate-ca', 'rotate-signing-key', 'prepare-move', 'restore'].map(name, 'nestling.cluster.x-k8s.io/' + name).exists(key,
            object.metadata.?annotations[?key].hasValue() && object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])
  - <<: *webhook
    name: providerserviceaccounts.infrastructure.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-providerserviceaccount}
    rules:
      - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [providerserviceaccounts], operations: [CREATE, UPDATE]}
  - <<: *webhook
    name: nestedaddons.addons.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-addons-cluster-x-k8s-io-v1beta1-nestedaddon}
    rules:
      - {apiGroups: [addons.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [nestedaddons], operations: [CREATE, UPDATE]}
  - <<: *webhook
    name: nestedcredentials.addons.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-addons-cluster-x-k8s-io-v1beta1-nestedcredential}
    rules:
      - {apiGroups: [addons.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [nestedcredentials], operations: [CREATE, UPDATE]}
  - <<: *webhook
    name: nestedpolicies.infrastructure.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-nestedpolicy}
    rules:
      - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [nestedpolicies], operations: [CREATE, UPDATE]}
  - <<: *webhook
    name: nestedshares.infrastructure.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-nestedshare}
    rules:
      - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [nestedshares], operations: [CREATE, UPDATE]}
  - <<: *webhook
    name: nestedpools.infrastructure.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-nestedpool}
    rules:
      - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [nestedpools], operations: [CREATE, UPDATE]}
  - <<: *webhook
    name: nestedcheckouts.infrastructure.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-infrastructure-cluster-x-k8s-io-v1beta1-nestedcheckout}
    rules:
      - {apiGroups: [infrastructure.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [nestedcheckouts], operations: [UPDATE]}
  - <<: *webhook
    name: scales.controlplane.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-autoscaling-v1-scale}
    rules:
      - {apiGroups: [controlplane.cluster.x-k8s.io], apiVersions: [v1beta1], resources: [nestedcontrolplanes/scale], operations: [UPDATE]}
    # Every policy allows one replica.
    matchConditions:
      - name: grows-or-sleeps
        expression: >-
          object.spec.?replicas.orValue(0) == 0 || object.spec.replicas > 1 && object.spec.replicas > oldObject.spec.?replicas.orValue(0)
  - <<: *webhook
    name: moves.controlplane.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-cluster-x-k8s-io-v1beta2-cluster}
    rules:
      - {apiGroups: [cluster.x-k8s.io], apiVersions: [v1beta2], resources: [clusters], operations: [UPDATE]}
    # Every move begins with this write, and no other write to a Cluster needs the manager.
    matchConditions:
      - name: clusterctl-pauses-a-tenant
        expression: >-
          object.?spec.?paused.orValue(false) && !oldObject.?spec.?paused.orValue(false) &&
          object.spec.?controlPlaneRef.?kind.orValue('') == 'NestedControlPlane' &&
          object.metadata.?managedFields.orValue([]).exists(entry,
            entry.?manager.orValue('') == 'clusterctl' && entry.?fieldsV1[?'f:spec'][?'f:paused'].hasValue())
  - <<: *webhook
    name: volumes.infrastructure.cluster.x-k8s.io
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /keep-retained-volumes}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims], operations: [DELETE]}
    namespaceSelector: {matchExpressions: [{key: nestling.cluster.x-k8s.io/tenant, operator: Exists}]}
    objectSelector: {matchExpressions: [{key: nestling.cluster.x-k8s.io/tenant, operator: Exists}]}
    sideEffects: NoneOnDryRun
    # The manager and the agents have settled a volume's policy before they delete its claim.
    matchConditions:
      - name: may-be-retained
        expression: >-
          oldObject.metadata.?annotations[?'nestling.cluster.x-k8s.io/source-uid'].hasValue() &&
          oldObject.metadata.?annotations[?'nestling.cluster.x-k8s.io/reclaim-policy'].orValue('') != 'Delete'
      - name: not-by-nestling
        expression: "!request.userInfo.username.matches('^system:serviceaccount:[^:]+:(nestling-manager|.+-vn-agent)$')"
