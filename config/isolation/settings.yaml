# A tenant's operator may write ConfigMaps, but not those that tell an agent its limits or a pod whom to
# trust. Whoever may delete the Deployments beside them has nothing to gain, and an agent needs its ledger.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nestling-settings
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: nestling.cluster.x-k8s.io/tenant, operator: DoesNotExist}]}
    objectSelector: {matchExpressions: [{key: nestling.cluster.x-k8s.io/tenant, operator: Exists}]}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [configmaps]}
  validations:
    - message: this ConfigMap is Nestling's; change the resource that it belongs to
      expression: >-
        request.operation == 'UPDATE' && request.userInfo.username + '-namespaces' == 'system:serviceaccount:' + request.namespace + ':' + request.name ||
        authorizer.group('apps').resource('deployments').namespace(request.namespace).check('delete').allowed()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nestling-settings
spec: {policyName: nestling-settings, validationActions: [Deny]}
