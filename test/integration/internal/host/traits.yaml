# What OpenShift's admission plugin RestrictedEndpoints does with the addresses of pods.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: openshift}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [discovery.k8s.io], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [endpointslices]}]
  validations:
    - message: an endpoint's address is not allowed
      expression: >-
        authorizer.group('discovery.k8s.io').resource('endpointslices').subresource('restricted').namespace(request.namespace).check('create').allowed() ||
        object.endpoints == null || object.endpoints.all(endpoint, !endpoint.addresses[0].startsWith('10.244.'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: openshift}
spec: {policyName: openshift, validationActions: [Deny]}
