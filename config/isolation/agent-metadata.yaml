# It holds all that an agent writes, apart from pods, to the checks in metadata-checks.yaml.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nestling-agent-metadata
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: nestling.cluster.x-k8s.io/tenant, operator: Exists}]}
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: ["*"]}
    # An agent writes no Events, and a policy costs the host time even for a request that it lets pass.
    excludeResourceRules:
      - {apiGroups: ["", events.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [events]}
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [pods]}
  matchConditions:
    - {name: agent, expression: "request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith('-vn-agent')"}
  variables:
    - {name: limits, expression: namespaceObject.metadata.annotations}
  validations:
    # The host would fill one of another type with one of its own tokens.
    - message: type must be Opaque, or that of a TLS or image pull Secret
      expression: variables.kind != 'Secret' || object.type in ['Opaque', 'kubernetes.io/tls', 'kubernetes.io/dockerconfigjson', 'kubernetes.io/dockercfg']
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nestling-agent-metadata
spec: {policyName: nestling-agent-metadata, validationActions: [Deny]}
