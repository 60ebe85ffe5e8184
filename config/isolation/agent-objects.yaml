# The agent's allowlist for Services, claims and Ingresses.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nestling-agent-services
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: nestling.cluster.x-k8s.io/tenant, operator: Exists}]}
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [services]}
  matchConditions:
    - {name: agent, expression: "request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith('-vn-agent')"}
  variables:
    - {name: limits, expression: namespaceObject.metadata.annotations}
    - {name: types, expression: "variables.limits['limit.nestling.cluster.x-k8s.io/service-types']"}
  validations:
    - message: spec.externalIPs, spec.loadBalancerIP and spec.loadBalancerClass are not allowed
      expression: >-
        !has(object.spec.externalIPs) && !has(object.spec.loadBalancerIP) &&
        (!has(object.spec.loadBalancerClass) || 'loadBalancerClass'.matches(variables.limits['limit.nestling.cluster.x-k8s.io/injected-keys']))
    - message: spec.externalName must lead nowhere, since an ingress controller would follow it
      expression: object.spec.?externalName.orValue('nestling.invalid') == 'nestling.invalid'
    # A Service that only holds the node ports of a coming load balancer selects nothing.
    - messageExpression: "'spec.type is not allowed by ' + variables.limits['limit.nestling.cluster.x-k8s.io/source']"
      expression: >-
        object.spec.type.matches(variables.types) || oldObject != null && object.spec.type == oldObject.spec.type ||
        object.spec.type == 'NodePort' && !has(object.spec.selector) && object.metadata.name.startsWith('nestling-hold-') && 'LoadBalancer'.matches(variables.types)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nestling-agent-services
spec: {policyName: nestling-agent-services, validationActions: [Deny]}
---
# A claim may take only a volume that is made for it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nestling-agent-claims
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: nestling.cluster.x-k8s.io/tenant, operator: Exists}]}
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [persistentvolumeclaims]}
  matchConditions:
    - {name: agent, expression: "request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith('-vn-agent')"}
  variables:
    - {name: limits, expression: namespaceObject.metadata.annotations}
  validations:
    - message: spec.volumeName, spec.selector, spec.dataSource and spec.volumeAttributesClassName are not allowed
      expression: >-
        object.spec.?volumeName.orValue('') == (oldObject == null ? '' : oldObject.spec.?volumeName.orValue('')) &&
        !has(object.spec.selector) && !has(object.spec.dataSource) && !has(object.spec.dataSourceRef) && !has(object.spec.volumeAttributesClassName)
    - messageExpression: "'spec.storageClassName must name a class that ' + variables.limits['limit.nestling.cluster.x-k8s.io/source'] + ' allows'"
      expression: >-
        oldObject != null && object.spec.?storageClassName == oldObject.spec.?storageClassName ||
        object.spec.?storageClassName.orValue('') != '' && object.spec.storageClassName.matches(variables.limits['limit.nestling.cluster.x-k8s.io/storage-classes'])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nestling-agent-claims
spec: {policyName: nestling-agent-claims, validationActions: [Deny]}
---
# An Ingress may claim only the tenant's own names.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nestling-agent-ingresses
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: nestling.cluster.x-k8s.io/tenant, operator: Exists}]}
    resourceRules:
      - {apiGroups: [networking.k8s.io], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [ingresses]}
  matchConditions:
    - {name: agent, expression: "request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith('-vn-agent')"}
  variables:
    - {name: limits, expression: namespaceObject.metadata.annotations}
    - {name: hostnames, expression: "variables.limits['limit.nestling.cluster.x-k8s.io/hostnames']"}
  validations:
    - messageExpression: "'each of spec.rules and spec.tls must have a host that ' + variables.limits['limit.nestling.cluster.x-k8s.io/source'] + ' allows'"
      expression: >-
        object.spec.?rules.orValue([]).all(rule, has(rule.host) && rule.host.matches(variables.hostnames)) &&
        object.spec.?tls.orValue([]).all(tls, has(tls.hosts) && tls.hosts.all(host, host.matches(variables.hostnames)))
    - message: spec.defaultBackend and backends other than Services are not allowed
      expression: "!has(object.spec.defaultBackend) && object.spec.?rules.orValue([]).all(rule, rule.?http.?paths.orValue([]).all(path, has(path.backend.service)))"
    - messageExpression: "'spec.ingressClassName must be as ' + variables.limits['limit.nestling.cluster.x-k8s.io/source'] + ' says'"
      expression: variables.limits['limit.nestling.cluster.x-k8s.io/ingress-class'] in ['', string(object.spec.?ingressClassName.orValue(''))]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nestling-agent-ingresses
spec: {policyName: nestling-agent-ingresses, validationActions: [Deny]}
