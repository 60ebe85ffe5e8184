# The agent's allowlist for pods, where Pod Security does not back it. What is set at creation cannot change.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nestling-agent-pods
spec:
  matchConstraints:
    namespaceSelector: {matchExpressions: [{key: nestling.cluster.x-k8s.io/tenant, operator: Exists}]}
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [pods, pods/ephemeralcontainers, pods/status]}
  matchConditions:
    - {name: agent, expression: "request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith('-vn-agent')"}
  variables:
    - {name: limits, expression: namespaceObject.metadata.annotations}
    - {name: spec, expression: object.spec}
    - {name: exists, expression: oldObject != null}
    - {name: tenant, expression: "namespaceObject.metadata.labels['nestling.cluster.x-k8s.io/tenant']"}
    - {name: containers, expression: "object.spec.containers + object.spec.?initContainers.orValue([]) + object.spec.?ephemeralContainers.orValue([])"}
    - name: oldImages
      expression: >-
        oldObject == null ? [] : (oldObject.spec.containers + oldObject.spec.?initContainers.orValue([]) + oldObject.spec.?ephemeralContainers.orValue([])).map(c, c.image)
    - name: oldTolerations
      expression: "oldObject == null ? [] : oldObject.spec.?tolerations.orValue([])"
  validations:
    - message: spec.hostNetwork, spec.hostPID and spec.hostIPC are not allowed
      expression: "!variables.spec.?hostNetwork.orValue(false) && !variables.spec.?hostPID.orValue(false) && !variables.spec.?hostIPC.orValue(false)"
    - message: spec.serviceAccountName must be nestling-workload, with automountServiceAccountToken false
      expression: variables.spec.serviceAccountName == 'nestling-workload' && !variables.spec.?automountServiceAccountToken.orValue(true)
    - message: spec.priorityClassName must be nestling-workload
      expression: variables.exists || variables.spec.?priorityClassName.orValue('') == 'nestling-workload'
    - message: spec.nodeName and spec.resourceClaims are not allowed
      expression: variables.exists || !has(variables.spec.nodeName) && !has(variables.spec.resourceClaims)
    - message: spec.schedulerName is not allowed; if the host sets it, list schedulerName in the NestedPolicy's limits.injectedKeys
      expression: >-
        variables.exists || variables.spec.schedulerName in ['default-scheduler', 'gke.io/optimize-utilization-scheduler'] ||
        'schedulerName'.matches(variables.limits['limit.nestling.cluster.x-k8s.io/injected-keys'])
    - message: spec.terminationGracePeriodSeconds may be at most 3600
      expression: variables.exists || variables.spec.terminationGracePeriodSeconds <= 3600
    - message: spec.volumes may hold only emptyDir, secret, configMap, downwardAPI, image, persistentVolumeClaim, and projections without a host token
      expression: >-
        variables.exists || variables.spec.?volumes.orValue([]).all(v,
          has(v.emptyDir) || has(v.secret) || has(v.configMap) || has(v.downwardAPI) || has(v.image) || has(v.persistentVolumeClaim) ||
          has(v.projected) && v.projected.?sources.orValue([]).all(s, has(s.secret) || has(s.configMap) || has(s.downwardAPI)))
    - message: a container's hostPort and hostIP, and the host of a probe or hook, are not allowed
      expression: >-
        variables.exists || variables.containers.all(c,
          c.?ports.orValue([]).all(p, !has(p.hostPort) && !has(p.hostIP)) &&
          [c.?livenessProbe, c.?readinessProbe, c.?startupProbe, c.?lifecycle.?postStart, c.?lifecycle.?preStop].all(action,
            !action.?httpGet.?host.hasValue() && !action.?tcpSocket.?host.hasValue()))
    - message: spec.affinity may concern only the tenant's own namespaces
      expression: >-
        variables.exists || [variables.spec.?affinity.?podAffinity, variables.spec.?affinity.?podAntiAffinity].all(kind,
          (kind.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]) +
           kind.?preferredDuringSchedulingIgnoredDuringExecution.orValue([]).map(weighted, weighted.podAffinityTerm)).all(term,
            term.?namespaces.orValue([]).all(name, name.startsWith(variables.tenant + '--')) &&
            (!has(term.namespaceSelector) || term.namespaceSelector.?matchLabels[?'nestling.cluster.x-k8s.io/tenant'].orValue('') == variables.tenant)))
    - messageExpression: "'spec.tolerations has a key that ' + variables.limits['limit.nestling.cluster.x-k8s.io/source'] + ' does not allow'"
      expression: >-
        variables.spec.?tolerations.orValue([]).all(t, t in variables.oldTolerations ||
          t.?effect.orValue('') == 'NoExecute' && t.?key.orValue('') in ['node.kubernetes.io/not-ready', 'node.kubernetes.io/unreachable'] ||
          t.?key.orValue('') == 'node.kubernetes.io/memory-pressure' ||
          t.?key.orValue('') == 'kubernetes.io/arch' && t.?value.orValue('') == 'amd64' ||
          t.?key.orValue('').contains('/') && variables.containers.exists(c, t.key in c.?resources.?limits.orValue({})) ||
          t.?key.orValue('').matches(variables.limits['limit.nestling.cluster.x-k8s.io/injected-keys']) ||
          t.?key.orValue('').matches(variables.limits['limit.nestling.cluster.x-k8s.io/tolerations']))
    - messageExpression: "'spec.nodeSelector must have ' + variables.limits['limit.nestling.cluster.x-k8s.io/node-selector']"
      expression: >-
        variables.exists || variables.limits['limit.nestling.cluster.x-k8s.io/node-selector'].split(',').all(pair,
          pair == '' || variables.spec.?nodeSelector.orValue({}).exists(key, key + '=' + variables.spec.nodeSelector[key] == pair))
    - messageExpression: "'spec.runtimeClassName must be as ' + variables.limits['limit.nestling.cluster.x-k8s.io/source'] + ' and the NestedCluster say'"
      expression: variables.exists || variables.spec.?runtimeClassName.orValue('') == variables.limits['limit.nestling.cluster.x-k8s.io/runtime-class']
    - messageExpression: "'an image is from a repository that ' + variables.limits['limit.nestling.cluster.x-k8s.io/source'] + ' does not allow'"
      expression: >-
        (variables.containers.map(c, c.image) + (variables.exists ? [] : variables.spec.?volumes.orValue([]).filter(v, has(v.image)).map(v, v.image.reference))).all(image,
          image in variables.oldImages || image.matches(variables.limits['limit.nestling.cluster.x-k8s.io/images']))
    # Services and NetworkPolicies go by a pod's address.
    - message: status.podIP is the kubelet's to set
      expression: "!variables.exists || object.?status.?podIPs == oldObject.?status.?podIPs && object.?status.?phase == oldObject.?status.?phase"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nestling-agent-pods
spec: {policyName: nestling-agent-pods, validationActions: [Deny]}
