# Deleting a namespace takes its claims and Secrets, whatever a deletionPolicy says. The manager keeps the annotation true.
# The garbage collector would remove the only sign of an addon's --cascade=orphan, perhaps before the manager has seen it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nestling-retained
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [DELETE], resources: [namespaces]}
      - {apiGroups: [addons.cluster.x-k8s.io], apiVersions: ["*"], operations: [UPDATE], resources: [nestedaddons]}
  variables:
    - {name: retained, expression: "oldObject.metadata.?annotations[?'nestling.cluster.x-k8s.io/retains'].orValue('')"}
    - name: orphaned
      expression: >-
        'orphan' in oldObject.metadata.?finalizers.orValue([]) ||
        oldObject.metadata.?annotations[?'nestling.cluster.x-k8s.io/propagation'].orValue('') == 'Orphan'
    - name: orphans
      expression: >-
        'orphan' in object.metadata.?finalizers.orValue([]) ||
        object.metadata.?annotations[?'nestling.cluster.x-k8s.io/propagation'].orValue('') == 'Orphan'
  validations:
    - expression: request.operation != 'DELETE' || variables.retained == '' || has(oldObject.metadata.deletionTimestamp)
      reason: Forbidden
      messageExpression: >-
        'this would destroy the etcd volume and the keys that deletionPolicy: Retain keeps for ' + string(variables.retained) +
        '; first set that policy to Delete, or delete the cluster and then its retained claims'
    - expression: >-
        request.operation != 'UPDATE' || !has(oldObject.metadata.deletionTimestamp) || !variables.orphaned || variables.orphans ||
        !('nestling.cluster.x-k8s.io/cleanup' in object.metadata.?finalizers.orValue([]))
      reason: Forbidden
      message: the addon was deleted with --cascade=orphan, and would lose the sign of that; try again when Nestling's manager has noted it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nestling-retained
spec: {policyName: nestling-retained, validationActions: [Deny]}
