# The host asks the manager before it stores an agent's Ingress or route with a new host name.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: nestling-webhooks
webhooks:
  # Where several tenants may ask for one name, a new name waits for the manager.
  - &hostnames
    name: shared-hostnames.infrastructure.cluster.x-k8s.io
    namespaceSelector: {matchLabels: {nestling.cluster.x-k8s.io/hostnames: shared}}
    clientConfig:
      service: {name: nestling-manager, namespace: nestling-system, path: /validate-hostnames}
    rules:
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses], operations: [CREATE, UPDATE]}
      - {apiGroups: [gateway.networking.k8s.io], apiVersions: [v1], resources: [httproutes, grpcroutes, tlsroutes], operations: [CREATE, UPDATE]}
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    matchConditions:
      - {name: agent, expression: "request.userInfo.username.startsWith('system:serviceaccount:') && request.userInfo.username.endsWith('-vn-agent')"}
      - name: names-change
        expression: >-
          oldObject == null || object.spec.?hostnames != oldObject.spec.?hostnames || object.spec.?tls != oldObject.spec.?tls ||
          object.spec.?rules.orValue([]).exists(rule, has(rule.host) && !oldObject.spec.?rules.orValue([]).exists(was, was.?host == rule.?host))
  # A tenant with names of its own does not wait for a manager that is away.
  - <<: *hostnames
    name: own-hostnames.infrastructure.cluster.x-k8s.io
    namespaceSelector: {matchLabels: {nestling.cluster.x-k8s.io/hostnames: own}}
    failurePolicy: Ignore
    timeoutSeconds: 5
