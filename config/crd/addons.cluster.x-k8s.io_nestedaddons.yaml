---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    clusterctl.cluster.x-k8s.io/move-hierarchy: ""
  name: nestedaddons.addons.cluster.x-k8s.io
spec:
  group: addons.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: NestedAddon
    listKind: NestedAddonList
    plural: nestedaddons
    singular: nestedaddon
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterRef.name
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: NestedAddon installs software into Cluster API clusters, nested
          or not, and keeps it as it was declared.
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
            description: spec says what to install, and where.
            properties:
              baseline:
                description: baseline makes it an addon for every nested cluster,
                  in any namespace, whose NestedPolicy names it in enforce.addons.
                properties:
                  maxConcurrent:
                    description: maxConcurrent is how many clusters take a change
                      at once. The default is 3.
                    format: int32
                    minimum: 1
                    type: integer
                  maxFailures:
                    description: |-
                      maxFailures is in how many namespaces a change may fail before it stops everywhere, and in how many clusters of
                      one namespace before it stops there. The default is 1.
                    format: int32
                    minimum: 0
                    type: integer
                  progressDeadlineSeconds:
                    description: progressDeadlineSeconds is how long a cluster has
                      to become ready, before it counts as failed. The default is
                      600.
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              builtin:
                description: builtin installs one of the addons that are embedded
                  in the manager.
                properties:
                  hostAssignsUser:
                    description: hostAssignsUser leaves the user ID of its pods to
                      a host that assigns one, as OpenShift does.
                    type: boolean
                  imageRepository:
                    description: |-
                      imageRepository holds its images. The default is the manager's, which is registry.k8s.io unless it was
                      installed with a mirror.
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: must be a registry with an optional path, such as registry.example.com/k8s,
                        without a scheme, tag or final slash
                      rule: self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)*$')
                  kubernetesVersion:
                    description: kubernetesVersion is the cluster's, and picks the
                      addon's version. The default is the oldest.
                    maxLength: 64
                    pattern: ^v1[.][0-9]+[.][0-9]+
                    type: string
                  name:
                    description: name says which.
                    enum:
                    - CoreDNS
                    type: string
                  serviceDomain:
                    description: serviceDomain is the cluster's DNS domain. The default
                      is cluster.local.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  serviceIP:
                    description: serviceIP is the address of its Service. By default
                      it gets any.
                    maxLength: 45
                    type: string
                    x-kubernetes-validations:
                    - message: must be an IP address
                      rule: isIP(self)
                required:
                - name
                type: object
              clusterRef:
                description: clusterRef names the one Cluster to install into.
                properties:
                  name:
                    description: name is the object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              clusterSelector:
                description: |-
                  clusterSelector picks Clusters in this namespace by label. An empty selector picks all of them. A
                  Cluster that stops matching loses the addon, and keeps its data.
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
              deletionPolicy:
                description: deletionPolicy says whether deleting the addon removes
                  it from its clusters. The default is Delete.
                enum:
                - Delete
                - Retain
                type: string
              dependsOn:
                description: dependsOn names addons that must be ready in a cluster
                  before this one is installed or changed there.
                items:
                  description: Reference names an object in the same namespace.
                  properties:
                    name:
                      description: name is the object's name.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              helm:
                description: helm installs a chart as a Helm release.
                properties:
                  chart:
                    description: chart is the chart's name in the repository.
                    maxLength: 253
                    pattern: ^[a-zA-Z0-9][-._a-zA-Z0-9]*$
                    type: string
                  credentialsSecretRef:
                    description: credentialsSecretRef names a shareable Secret with
                      username and password, ca.crt, or all three.
                    properties:
                      name:
                        description: name is the object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  namespace:
                    description: namespace is the release's namespace, which is created
                      if need be. The default is "default".
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  releaseName:
                    description: releaseName is the release's name. The default is
                      the addon's.
                    maxLength: 53
                    type: string
                  repository:
                    description: |-
                      repository is the URL of a chart repository (https:// or http://) or of an OCI registry path
                      (oci://, or oci+http:// for one without TLS).
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: must start with https://, http://, oci:// or oci+http://,
                        and hold no credentials or query; put credentials in credentialsSecretRef
                      rule: self.matches('^(https?|oci|oci[+]http)://[^/@?#\\s]+(/[^?#\\s]*)?$')
                  values:
                    description: values override the chart's.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  valuesFrom:
                    description: valuesFrom are values files in shareable Secrets.
                      Each overrides values and those before it.
                    items:
                      description: ValuesSource is a Helm values file.
                      properties:
                        secretKeyRef:
                          description: secretKeyRef names the file in a shareable
                            Secret.
                          properties:
                            key:
                              description: key is the value's key.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: name is the object's name.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - secretKeyRef
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  version:
                    description: version is the chart's version. A range is resolved
                      only when the addon or its inputs change.
                    maxLength: 128
                    minLength: 1
                    type: string
                required:
                - chart
                - repository
                - version
                type: object
              manifests:
                description: manifests are ConfigMaps and Secrets whose every value
                  is YAML or JSON.
                items:
                  description: Source is a ConfigMap or a shareable Secret.
                  properties:
                    configMapRef:
                      description: configMapRef names a ConfigMap that the addon's
                        author can read.
                      properties:
                        name:
                          description: name is the object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    secretRef:
                      description: secretRef names a shareable Secret.
                      properties:
                        name:
                          description: name is the object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: exactly one of the fields in [configMapRef secretRef]
                      must be set
                    rule: (has(self.configMapRef)?1:0)+(has(self.secretRef)?1:0) ==
                      1
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              prune:
                description: |-
                  prune says whether objects that the addon no longer has are deleted. The default is Enabled. With Disabled, Helm
                  still deletes what a chart drops, apart from CRDs and what may hold data: namespaces, claims, volumes, snapshots, owners
                  of claims, custom resources with a finalizer, and Secrets in a namespace that has a claim or such a resource.
                enum:
                - Enabled
                - Disabled
                type: string
              secrets:
                description: secrets are copied from this namespace into the cluster
                  before anything else, and kept current.
                items:
                  description: SecretCopy puts a host Secret into a cluster.
                  properties:
                    secretRef:
                      description: secretRef names a shareable Secret.
                      properties:
                        name:
                          description: name is the object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    targetNamespace:
                      description: targetNamespace is the copy's namespace. It is
                        created if need be, and never deleted.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    targetSecretName:
                      description: targetSecretName is the copy's name. The default
                        is the Secret's own.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - secretRef
                  - targetNamespace
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              variables:
                description: |-
                  variables says whether $(cluster.name), $(cluster.namespace) and $(cluster.labels.KEY) are replaced in the
                  strings of manifests and Helm values. The default is Disabled.
                enum:
                - Enabled
                - Disabled
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .baseline
              message: cannot be added or removed; create another NestedAddon
              rule: has(self.baseline) == has(oldSelf.baseline)
            - message: at most one of the fields in [manifests helm builtin] may be
                set
              rule: (has(self.manifests)?1:0)+(has(self.helm)?1:0)+(has(self.builtin)?1:0)
                <= 1
            - message: exactly one of the fields in [clusterRef clusterSelector baseline]
                must be set
              rule: (has(self.clusterRef)?1:0)+(has(self.clusterSelector)?1:0)+(has(self.baseline)?1:0)
                == 1
            - message: at least one of the fields in [manifests helm builtin secrets]
                must be set
              rule: has(self.manifests)||has(self.helm)||has(self.builtin)||has(self.secrets)
          status:
            description: status is the observed state.
            properties:
              clusters:
                description: clusters has the addon's state in each cluster.
                items:
                  description: ClusterState is an addon's state in one cluster.
                  properties:
                    message:
                      description: message is the first problem.
                      maxLength: 1024
                      type: string
                    name:
                      description: name is the Cluster's name, or for a baseline namespace/name.
                      maxLength: 127
                      type: string
                    objects:
                      description: objects counts what the addon holds in the cluster.
                      format: int32
                      type: integer
                    policyName:
                      description: policyName is the NestedPolicy that gives the cluster
                        a baseline.
                      maxLength: 253
                      type: string
                    revision:
                      description: revision stands for the content of a baseline that
                        the cluster has, or is getting.
                      maxLength: 64
                      type: string
                    startTime:
                      description: startTime is when it began to get that. It is removed
                        once the cluster has been ready.
                      format: date-time
                      type: string
                    state:
                      description: state is Ready, or a reason such as Progressing,
                        Conflict or WaitingForDependency.
                      maxLength: 64
                      type: string
                  required:
                  - name
                  - state
                  type: object
                maxItems: 5000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: conditions are Ready, which repeats the first cluster's
                  problem, Exclusive and Paused.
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
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
