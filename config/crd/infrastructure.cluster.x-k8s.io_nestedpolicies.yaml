---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nestedpolicies.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: NestedPolicy
    listKind: NestedPolicyList
    plural: nestedpolicies
    singular: nestedpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .status.clusters
      name: Clusters
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Satisfied")].status
      name: Satisfied
      type: string
    - jsonPath: .status.conditions[?(@.type=="Tied")].status
      name: Tied
      type: string
    - jsonPath: .status.conditions[?(@.type=="Satisfied")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: NestedPolicy sets the host admin's ceilings for the tenants in
          a set of namespaces.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is the policy. What it leaves out stays as it is built
              in.
            properties:
              enforce:
                description: |-
                  enforce is imposed on every tenant, together with what the other policies that pick its namespace enforce. Where
                  two disagree on a value, the priority decides.
                properties:
                  addons:
                    description: addons are installed in every cluster. Each is a
                      NestedAddon with spec.baseline.
                    items:
                      description: NamespacedReference names an object in any namespace.
                      properties:
                        name:
                          description: name is the object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        namespace:
                          description: namespace is the object's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  closedRanges:
                    description: closedRanges do not count as the internet. The addresses
                      of the host's own nodes, pods and Services need no entry.
                    items:
                      description: AddressRange is a range of IP addresses in CIDR
                        notation.
                      maxLength: 43
                      type: string
                      x-kubernetes-validations:
                      - message: must be a range such as 10.20.0.0/16, with no bits
                          set past its prefix
                        rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  controlPlane:
                    description: controlPlane places the control planes and agents.
                      A change restarts them all at once.
                    properties:
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: nodeSelector holds labels that a node must have.
                        maxProperties: 32
                        type: object
                      tolerations:
                        description: tolerations open tainted nodes. Their operator
                          is Equal or Exists.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  ingressClassName:
                    description: ingressClassName serves the tenants' Ingresses. The
                      default is the host's default class.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  nameservers:
                    description: |-
                      nameservers are open on port 53, beside the DNS that the manager's own pod is given. A host needs them
                      only if some nodes give their pods another.
                    items:
                      description: AddressRange is a range of IP addresses in CIDR
                        notation.
                      maxLength: 43
                      type: string
                      x-kubernetes-validations:
                      - message: must be a range such as 10.20.0.0/16, with no bits
                          set past its prefix
                        rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: set
                  networkIsolation:
                    description: |-
                      networkIsolation says whether tenants need a host that enforces NetworkPolicies. With Required, the default, a host
                      that ignores them gets no new tenants, and the running ones say so.
                    enum:
                    - Required
                    - Optional
                    type: string
                  networkWait:
                    description: |-
                      networkWait says whether a tenant's new pod waits, in a hidden init container, until the host's network plugin
                      has taken note of it. The default is Always, unless a probe has shown that the host stops a new pod's first packet.
                    enum:
                    - Always
                    - Never
                    type: string
                  proxy:
                    description: |-
                      proxy is the way out for Helm and backup Jobs, and for the API servers that have spec.apiServer.authentication.
                      A change restarts those API servers.
                    properties:
                      addresses:
                        description: addresses are the proxy's, which the fence opens
                          on its port. They are required if the url has a name.
                        items:
                          description: AddressRange is a range of IP addresses in
                            CIDR notation.
                          maxLength: 43
                          type: string
                          x-kubernetes-validations:
                          - message: must be a range such as 10.20.0.0/16, with no
                              bits set past its prefix
                            rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: set
                      certificateAuthority:
                        description: certificateAuthority holds PEM certificates that
                          are trusted beside the public ones, for a proxy that opens
                          TLS.
                        maxLength: 65536
                        type: string
                      noProxy:
                        description: |-
                          noProxy lists names, domains and address ranges that are reached directly, as private addresses and the
                          host's Services always are.
                        items:
                          maxLength: 253
                          pattern: ^[-.:/*a-zA-Z0-9]+$
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: set
                      url:
                        description: url is the proxy's, such as http://proxy.example.com:3128.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: must be http:// or https://, a host and a port,
                            without a path or credentials
                          rule: self.matches('^https?://[-.:a-zA-Z0-9\\[\\]]+/?$')
                    required:
                    - url
                    type: object
                  workloads:
                    description: workloads applies to the pods that tenants make from
                      then on.
                    properties:
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: nodeSelector holds labels that a node must have.
                        maxProperties: 32
                        type: object
                      runtimeClassName:
                        description: runtimeClassName is their RuntimeClass.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      tolerations:
                        description: tolerations open tainted nodes. Their operator
                          is Equal or Exists.
                        items:
                          description: |-
                            The pod this Toleration is attached to tolerates any taint that matches
                            the triple <key,value,effect> using the matching operator <operator>.
                          properties:
                            effect:
                              description: |-
                                Effect indicates the taint effect to match. Empty means match all taint effects.
                                When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                              type: string
                            key:
                              description: |-
                                Key is the taint key that the toleration applies to. Empty means match all taint keys.
                                If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                              type: string
                            operator:
                              description: |-
                                Operator represents a key's relationship to the value.
                                Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                                Exists is equivalent to wildcard for value, so that a pod can
                                tolerate all taints of a particular category.
                                Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                              type: string
                            tolerationSeconds:
                              description: |-
                                TolerationSeconds represents the period of time the toleration (which must be
                                of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                                it is not set, which means tolerate the taint forever (do not evict). Zero and
                                negative values will be treated as 0 (evict immediately) by the system.
                              format: int64
                              type: integer
                            value:
                              description: |-
                                Value is the taint value the toleration matches to.
                                If the operator is Exists, the value should be empty, otherwise just a regular string.
                              type: string
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                type: object
              limits:
                description: limits are the most that a spec or a tenant may ask for.
                properties:
                  argoCD:
                    description: argoCD lets a NestedCredential register its cluster
                      with an Argo CD on the host.
                    properties:
                      namespace:
                        description: namespace is Argo CD's.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      project:
                        description: project is the one that the clusters belong to,
                          in which {namespace} stands for theirs. The default is {namespace}.
                        maxLength: 128
                        pattern: ^([-.a-z0-9]|[{]namespace[}])+$
                        type: string
                    required:
                    - namespace
                    type: object
                  clusters:
                    description: clusters is how many a namespace may have. The default
                      is any number.
                    format: int32
                    minimum: 0
                    type: integer
                  controlPlane:
                    description: controlPlane holds the size of each control plane.
                    properties:
                      etcdReplicas:
                        description: etcdReplicas is the most members of etcd.
                        format: int32
                        minimum: 1
                        type: integer
                      replicas:
                        description: replicas is the most API servers and controller
                          managers.
                        format: int32
                        minimum: 1
                        type: integer
                      resources:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          resources has the most cpu, memory and ephemeral-storage that a spec may request or set as the limit for any one
                          part, the agent included. Its storage is the most for each of etcd's volumes.
                        maxProperties: 4
                        type: object
                        x-kubernetes-validations:
                        - message: takes only cpu, memory, ephemeral-storage and storage
                          rule: self.all(name, name in ['cpu', 'memory', 'ephemeral-storage',
                            'storage'])
                    type: object
                  deleteAfterSeconds:
                    description: |-
                      deleteAfterSeconds makes each new cluster set spec.lifecycle.deleteAfterSeconds, to this or less. It deletes none itself.
                      A cluster that is paused past its end is not deleted, but its pods are stopped.
                    format: int32
                    minimum: 10
                    type: integer
                  drainBlockSeconds:
                    description: |-
                      drainBlockSeconds is how long after a node is cordoned a tenant's disruption budgets hold there. The
                      default is an hour.
                    format: int32
                    maximum: 2592000
                    minimum: 0
                    type: integer
                  exportNamespaces:
                    description: exportNamespaces are the host namespaces to which
                      spec.workloads.network.exports may open a Service. The default
                      is none.
                    items:
                      description: NamespaceName is the name of a namespace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  exposePorts:
                    description: |-
                      exposePorts are those that spec.expose.port may name for a LoadBalancer. The default is only 443, since on some hosts a load
                      balancer takes its port on every node.
                    items:
                      format: int32
                      type: integer
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  exposeTypes:
                    description: exposeTypes are the ways to expose a tenant's API
                      beside ClusterIP. The default is all.
                    items:
                      description: ExposeType is a way to reach a tenant's API.
                      enum:
                      - ClusterIP
                      - NodePort
                      - LoadBalancer
                      - Gateway
                      type: string
                    maxItems: 4
                    type: array
                    x-kubernetes-list-type: atomic
                  extraArgs:
                    description: |-
                      extraArgs are the names of the flags that a control plane may set. The default is a list of flags that
                      name no file and nothing that it would dial; a refusal shows the list.
                    items:
                      description: NamePattern is a name, or a name with a * at one
                        end that stands for any text.
                      maxLength: 317
                      pattern: ^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$
                      type: string
                    maxItems: 128
                    type: array
                    x-kubernetes-list-type: atomic
                  gateways:
                    description: gateways are the host's Gateways that a tenant sees,
                      and to which its routes may attach. The default is none.
                    items:
                      description: NamespacedReference names an object in any namespace.
                      properties:
                        name:
                          description: name is the object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        namespace:
                          description: namespace is the object's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  hostnames:
                    description: |-
                      hostnames are those that a tenant's Ingresses, routes and shared resources may claim, such as
                      *.{cluster}.{namespace}.example.com. The default is none. If there are any, spec.expose.hostname must match one too.
                    items:
                      description: HostnamePattern is a DNS name whose first label
                        may be *, and any label {cluster} or {namespace}.
                      maxLength: 253
                      pattern: ^([*][.])?(([{](cluster|namespace)[}]|[a-z0-9]([-a-z0-9]*[a-z0-9])?)[.])+[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  imageRepositories:
                    description: |-
                      imageRepositories are where the images of tenants' pods and control planes may come from, as they are
                      written. The default is anywhere. The manager's own repository for control planes and DNS is always allowed.
                    items:
                      description: ImageRepository is a registry with an optional
                        path.
                      maxLength: 255
                      type: string
                      x-kubernetes-validations:
                      - message: must be a registry with an optional path, such as
                          registry.example.com/k8s, without a scheme, tag or final
                          slash
                        rule: self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)*$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  ingressAnnotations:
                    description: ingressAnnotations are the keys that reach the host
                      from a tenant's Ingresses. The default is none.
                    items:
                      description: NamePattern is a name, or a name with a * at one
                        end that stands for any text.
                      maxLength: 317
                      pattern: ^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  injectedKeys:
                    description: |-
                      injectedKeys are the labels, annotations and tolerations that the host's own admission adds to what an agent
                      creates, and "loadBalancerClass" or "schedulerName" if it sets those. No tenant can set them, but without this
                      entry the host refuses the object. What GKE and OpenShift add needs no entry.
                    items:
                      description: NamePattern is a name, or a name with a * at one
                        end that stands for any text.
                      maxLength: 317
                      pattern: ^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  issuerURLs:
                    description: |-
                      issuerURLs are the addresses under which the outside reaches the Service nestling-issuer. A tenant's
                      serviceAccountIssuer is one of them, followed by its namespace, its name and a random ID. The default is none.
                    items:
                      description: HTTPSURL is an address with an optional port and
                        path.
                      maxLength: 400
                      type: string
                      x-kubernetes-validations:
                      - message: must be a URL such as https://oidc.example.com, in
                          lower case and without a query or a final slash
                        rule: self.matches('^https://[a-z0-9][-a-z0-9.]*(:[0-9]+)?(/[a-zA-Z0-9][-._a-zA-Z0-9]*)*$')
                    maxItems: 4
                    type: array
                    x-kubernetes-list-type: atomic
                  jobNamespaces:
                    description: jobNamespaces are the host namespaces whose pods
                      those Jobs may reach. The default is none.
                    items:
                      description: NamespaceName is the name of a namespace.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  jobRanges:
                    description: |-
                      jobRanges are the private addresses that Helm and backup Jobs may reach, for a chart repository or a bucket.
                      The default is none. The tenants' pods get nothing by it.
                    items:
                      description: AddressRange is a range of IP addresses in CIDR
                        notation.
                      maxLength: 43
                      type: string
                      x-kubernetes-validations:
                      - message: must be a range such as 10.20.0.0/16, with no bits
                          set past its prefix
                        rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  kubernetesVersions:
                    description: kubernetesVersions are those that a control plane
                      may have, such as v1.34.*. The default is all.
                    items:
                      description: NamePattern is a name, or a name with a * at one
                        end that stands for any text.
                      maxLength: 317
                      pattern: ^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$
                      type: string
                      x-kubernetes-validations:
                      - message: must be a version such as v1.34.3, or v1.34.* for
                          all its patches
                        rule: self == '*' || self.matches('^v1[.]([0-9]+[.]([*]|[0-9]+(-.+)?)|[*])$')
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  namespaces:
                    description: namespaces is how many host namespaces a tenant may
                      have. The default is 200, and the least 2.
                    format: int32
                    maximum: 2000
                    minimum: 2
                    type: integer
                  nodeTypes:
                    description: nodeTypes are those that spec.nodes.type may name.
                      The default is only Host.
                    items:
                      description: NodeType says whose nodes run a tenant's pods.
                      enum:
                      - Host
                      - Dedicated
                      type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: atomic
                  podSecurity:
                    description: |-
                      podSecurity is the most permissive level. The default is Baseline. At no level does a tenant get the
                      host's paths, ports or namespaces, but a privileged container can take them.
                    enum:
                    - Restricted
                    - Baseline
                    - Privileged
                    type: string
                  privateRanges:
                    description: |-
                      privateRanges hold what spec.workloads.network.privateRanges may open. The default is none. Link-local
                      addresses stay closed in any case.
                    items:
                      description: AddressRange is a range of IP addresses in CIDR
                        notation.
                      maxLength: 43
                      type: string
                      x-kubernetes-validations:
                      - message: must be a range such as 10.20.0.0/16, with no bits
                          set past its prefix
                        rule: isCIDR(self) && cidr(self) == cidr(self).masked()
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  providerRules:
                    description: |-
                      providerRules are the most that a ProviderServiceAccount may be given. The default is reading events,
                      ConfigMaps and Cluster API objects.
                    items:
                      description: |-
                        PolicyRule holds information that describes a policy rule, but does not contain information
                        about who the rule applies to or which namespace the rule applies to.
                      properties:
                        apiGroups:
                          description: |-
                            apiGroups is the name of the APIGroup that contains the resources.  If multiple API groups are specified, any action requested against one of
                            the enumerated resources in any API group will be allowed. "" represents the core API group and "*" represents all API groups.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        nonResourceURLs:
                          description: |-
                            nonResourceURLs is a set of partial urls that a user should have access to.  *s are allowed, but only as the full, final step in the path
                            Since non-resource URLs are not namespaced, this field is only applicable for ClusterRoles referenced from a ClusterRoleBinding.
                            Rules can either apply to API resources (such as "pods" or "secrets") or non-resource URL paths (such as "/api"),  but not both.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resourceNames:
                          description: resourceNames is an optional white list of
                            names that the rule applies to.  An empty set means that
                            everything is allowed.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        resources:
                          description: resources is a list of resources this rule
                            applies to. '*' represents all resources.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        verbs:
                          description: verbs is a list of Verbs that apply to ALL
                            the ResourceKinds contained in this rule. '*' represents
                            all verbs.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - verbs
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  quota:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      quota holds each tenant's totals, named as in a NestedCluster's spec.workloads.quota. Unless it says
                      otherwise they are 500 pods, 200 Services, 10 load balancers, 50 node ports, 100 claims, 1Ti of storage
                      and 100 snapshots.
                    maxProperties: 32
                    type: object
                  runtimeClasses:
                    description: runtimeClasses are those that spec.workloads.runtimeClassName
                      may name. The default is none.
                    items:
                      description: NamePattern is a name, or a name with a * at one
                        end that stands for any text.
                      maxLength: 317
                      pattern: ^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  serviceAnnotations:
                    description: |-
                      serviceAnnotations are the keys that reach the host from a tenant's Services and from
                      spec.expose.annotations. The default is none.
                    items:
                      description: NamePattern is a name, or a name with a * at one
                        end that stands for any text.
                      maxLength: 317
                      pattern: ^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  serviceTypes:
                    description: serviceTypes are those that a tenant may use beside
                      ClusterIP and ExternalName. The default is both.
                    items:
                      description: Service Type string describes ingress methods for
                        a service
                      enum:
                      - NodePort
                      - LoadBalancer
                      type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: atomic
                  sleepAfterIdleSeconds:
                    description: sleepAfterIdleSeconds makes each new cluster set
                      spec.lifecycle.sleepAfterIdleSeconds, to this or less.
                    format: int32
                    minimum: 10
                    type: integer
                  snapshotClasses:
                    description: snapshotClasses are the VolumeSnapshotClasses that
                      the tenant sees and may use. The default is all.
                    items:
                      description: NamePattern is a name, or a name with a * at one
                        end that stands for any text.
                      maxLength: 317
                      pattern: ^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  storageClasses:
                    description: storageClasses are those that etcd may name and that
                      the tenant sees. The default is all.
                    items:
                      description: NamePattern is a name, or a name with a * at one
                        end that stands for any text.
                      maxLength: 317
                      pattern: ^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  tolerationKeys:
                    description: tolerationKeys are the keys of the taints that a
                      spec or a tenant's pod may tolerate. The default is none.
                    items:
                      description: NamePattern is a name, or a name with a * at one
                        end that stands for any text.
                      maxLength: 317
                      pattern: ^([*]|[*]?[-._/:@a-zA-Z0-9]+|[-._/:@a-zA-Z0-9]+[*])$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              namespaceSelector:
                description: namespaceSelector picks the namespaces whose clusters
                  the policy is for. The default is all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              priority:
                description: |-
                  priority decides among policies that pick one namespace: the limits are those of the highest that sets any, and among
                  equals those of the oldest.
                format: int32
                type: integer
            type: object
          status:
            description: status is the observed state.
            properties:
              clusters:
                description: clusters counts those that have their limits from the
                  policy.
                format: int32
                type: integer
              conditions:
                description: conditions are Satisfied and Tied.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              exceededBy:
                description: |-
                  exceededBy names the first hundred that exceed it or are paused, as namespace/name. Each one's
                  NestedCluster says how.
                items:
                  maxLength: 127
                  type: string
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
