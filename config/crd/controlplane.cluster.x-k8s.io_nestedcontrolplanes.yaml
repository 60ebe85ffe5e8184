---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1beta1
  name: nestedcontrolplanes.controlplane.cluster.x-k8s.io
spec:
  group: controlplane.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: NestedControlPlane
    listKind: NestedControlPlaneList
    plural: nestedcontrolplanes
    shortNames:
    - ncp
    singular: nestedcontrolplane
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .spec.version
      name: Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: NestedControlPlane runs a tenant's etcd, API server and controller
          manager as pods on the host.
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
            description: spec is the desired state. Only version is required.
            properties:
              apiServer:
                description: apiServer tunes kube-apiserver.
                properties:
                  audit:
                    description: audit is an audit Policy. The events go to the API
                      server's standard output, as JSON lines.
                    properties:
                      configMapKeyRef:
                        description: configMapKeyRef names the file.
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
                    - configMapKeyRef
                    type: object
                  authentication:
                    description: authentication is an AuthenticationConfiguration,
                      for signing in with OIDC.
                    properties:
                      configMapKeyRef:
                        description: configMapKeyRef names the file.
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
                    - configMapKeyRef
                    type: object
                  certSANs:
                    description: certSANs are more DNS names and IP addresses for
                      the serving certificate.
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: must be a DNS name or an IP address, without a scheme
                          or port
                        rule: 'isIP(self) || !format.dns1123Subdomain().validate(self.startsWith(''*.'')
                          ? self.substring(2) : self).hasValue()'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: set
                  encryption:
                    description: encryption is an EncryptionConfiguration, for Secrets
                      at rest. Once set, it cannot be removed.
                    properties:
                      secretKeyRef:
                        description: secretKeyRef names the file, in a Secret that
                          is shareable or labelled with the cluster's name.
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
                  extraArgs:
                    description: |-
                      extraArgs are added to the command line, and replace default flags of the same name. Flags that
                      carry the tenant's keys, storage and addresses cannot be set.
                    items:
                      description: Arg is a command line flag.
                      properties:
                        name:
                          description: name is the flag's name, without leading dashes.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be a flag's name in lower case, without
                              leading dashes or a value
                            rule: self.matches('^[a-z0-9][a-z0-9-]*$')
                        value:
                          description: value is passed as it is written.
                          maxLength: 1024
                          type: string
                      required:
                      - name
                      - value
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .name
                        message: this flag is set by Nestling and cannot be replaced;
                          remove it
                        rule: '!self.name.matches(''^(kubelet-(certificate-authority|client-.*|preferred-address-types|port)|etcd-(servers.*|cafile|certfile|keyfile|prefix)|tls-(cert-file|private-key-file|sni-cert-key)|client-ca-file|proxy-client-.*|requestheader-(client-ca-file|allowed-names)|service-account-(signing-)?key-file|service-cluster-ip-range|admission-control-config-file|authentication-config|audit-policy-file|encryption-provider-config.*|secure-port|authorization-(mode|config))$'')'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  resources:
                    description: resources is merged over the default requests of
                      50m CPU and 256Mi memory. The default memory limit grows with
                      etcd's quota.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  serviceAccountIssuer:
                    description: serviceAccountIssuer lets an outside party, such
                      as a cloud, verify the tenant's tokens. {} takes the policy's
                      first URL.
                    properties:
                      url:
                        description: |-
                          url is one of the policy's limits.issuerURLs, followed by /NAMESPACE/CLUSTER. The issuer is that, followed by the cluster's
                          own random ID, and is shown in status.serviceAccountIssuer. Tokens of an earlier issuer stay valid in the cluster.
                        maxLength: 400
                        type: string
                        x-kubernetes-validations:
                        - message: must be a URL such as https://oidc.example.com,
                            in lower case and without a query or a final slash
                          rule: self.matches('^https://[a-z0-9][-a-z0-9.]*(:[0-9]+)?(/[a-zA-Z0-9][-._a-zA-Z0-9]*)*$')
                    type: object
                type: object
              backup:
                description: backup says where and when the tenant's API data and
                  keys are backed up.
                properties:
                  keep:
                    description: keep is how many of this cluster's backups stay in
                      the bucket. The default is 14.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  passphraseSecretKeyRef:
                    description: |-
                      passphraseSecretKeyRef names a passphrase of at least 32 characters, which encrypts the backups. Keep a
                      copy outside the host: without it they are worthless. Like the credentials' Secret, its Secret must have
                      the cluster's name in the label cluster.x-k8s.io/cluster-name, or be labelled shareable.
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
                  s3:
                    description: s3 is the bucket.
                    properties:
                      bucket:
                        description: bucket must exist.
                        maxLength: 63
                        pattern: ^[a-z0-9][-.a-z0-9]+[a-z0-9]$
                        type: string
                      credentialsSecretRef:
                        description: |-
                          credentialsSecretRef names a Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps ca.crt.
                          Beside serviceAccountRef, only its ca.crt counts.
                        properties:
                          name:
                            description: name is the object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                      endpoint:
                        description: endpoint is the store's URL, such as https://s3.eu-west-1.amazonaws.com.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: must be https:// or http:// and a host, without
                            a bucket, path or credentials
                          rule: self.matches('^https?://[^/@?#\\s]+/?$')
                      prefix:
                        description: prefix is a folder in the bucket.
                        maxLength: 256
                        pattern: ^([-_a-zA-Z0-9][-._a-zA-Z0-9]*/?)+$
                        type: string
                      region:
                        description: region is the bucket's. By default the store
                          is asked.
                        maxLength: 63
                        pattern: ^[-_a-zA-Z0-9]+$
                        type: string
                      serviceAccountRef:
                        description: |-
                          serviceAccountRef names a ServiceAccount to which the host gives a cloud identity, as IRSA and EKS Pod
                          Identity do. It must be labelled like the Secrets.
                        properties:
                          name:
                            description: name is the object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - bucket
                    - endpoint
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .credentialsSecretRef
                      message: is required unless serviceAccountRef is set
                      rule: has(self.credentialsSecretRef) || has(self.serviceAccountRef)
                  schedule:
                    description: schedule is a cron expression in UTC, such as "0
                      3 * * *". Without one, backups are made only on demand.
                    maxLength: 128
                    type: string
                required:
                - passphraseSecretKeyRef
                - s3
                type: object
              certificates:
                description: certificates says how the tenant's certificates are issued.
                properties:
                  durationSeconds:
                    description: |-
                      durationSeconds is the lifetime of the certificates. The default is 90 days, the least 10 minutes
                      (with cert-manager, an hour) and the most a year.
                    format: int32
                    maximum: 31536000
                    minimum: 600
                    type: integer
                  externalIssuerRef:
                    description: |-
                      externalIssuerRef names a cert-manager issuer that signs the certificate for the NestedCluster's
                      expose.hostname, and no other.
                    properties:
                      group:
                        description: group is the issuer's API group. The default
                          is cert-manager.io.
                        maxLength: 253
                        type: string
                      kind:
                        description: kind is the issuer's kind. The default is Issuer,
                          which is in this namespace.
                        maxLength: 63
                        type: string
                      name:
                        description: name is the object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-validations:
                    - message: kind must be Issuer or ClusterIssuer; for an issuer
                        of another kind, set group too
                      rule: has(self.group) && size(self.group) > 0 && self.group
                        != 'cert-manager.io' || !has(self.kind) || self.kind.matches('^(Issuer|ClusterIssuer)?$')
                  issuer:
                    description: issuer is Builtin (the default) or CertManager. It
                      cannot change after creation.
                    enum:
                    - Builtin
                    - CertManager
                    type: string
                  renewBeforeSeconds:
                    description: |-
                      renewBeforeSeconds is how long before it expires a certificate is renewed. The default is a third
                      of the lifetime, and the least 7 minutes.
                    format: int32
                    maximum: 31536000
                    minimum: 420
                    type: integer
                type: object
              controlPlaneEndpoint:
                description: controlPlaneEndpoint is set by Nestling, for Cluster
                  API, when the Cluster's infrastructure is another provider's.
                minProperties: 1
                properties:
                  host:
                    description: host is the hostname on which the API server is serving.
                    maxLength: 512
                    minLength: 1
                    type: string
                  port:
                    description: port is the port on which the API server is serving.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
              controllerManager:
                description: controllerManager tunes kube-controller-manager.
                properties:
                  extraArgs:
                    description: |-
                      extraArgs are added to the command line, and replace default flags of the same name. Flags that
                      carry the tenant's keys or choose its controllers cannot be set.
                    items:
                      description: Arg is a command line flag.
                      properties:
                        name:
                          description: name is the flag's name, without leading dashes.
                          maxLength: 128
                          type: string
                          x-kubernetes-validations:
                          - message: must be a flag's name in lower case, without
                              leading dashes or a value
                            rule: self.matches('^[a-z0-9][a-z0-9-]*$')
                        value:
                          description: value is passed as it is written.
                          maxLength: 1024
                          type: string
                      required:
                      - name
                      - value
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .name
                        message: this flag is set by Nestling and cannot be replaced;
                          remove it
                        rule: '!self.name.matches(''^(kubeconfig|master|controllers|leader-elect|secure-port|root-ca-file|service-account-private-key-file|cluster-signing-.*-file)$'')'
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  resources:
                    description: resources is merged over the default requests of
                      20m CPU and 64Mi memory. The default memory limit grows with
                      etcd's quota.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                type: object
              etcd:
                description: etcd tunes the tenant's etcd.
                properties:
                  quota:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      quota is the size of the database at which etcd takes only deletions. The least is 16Mi. The default is 256Mi, or
                      less under a small memory limit. If storage.size is set, the default is half of that, up to 8Gi.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be at least 16Mi
                      rule: 'type(self) == int ? self >= 16777216 : quantity(self).compareTo(quantity(''16Mi''))
                        >= 0'
                  replicas:
                    description: 'replicas is the number of members: 1 (the default),
                      3 or 5. They join and leave one at a time.'
                    enum:
                    - 1
                    - 3
                    - 5
                    format: int32
                    type: integer
                  resources:
                    description: resources is merged over the default requests of
                      20m CPU and 48Mi memory. The default memory limit grows with
                      the quota.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                  storage:
                    description: storage is the volume that holds the tenant's API
                      data. It cannot change after creation.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: size is the size of the volume, at least 512Mi.
                          The default is 4Gi.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be at least 512Mi
                          rule: 'type(self) == int ? self >= 536870912 : quantity(self).compareTo(quantity(''512Mi''))
                            >= 0'
                      storageClassName:
                        description: storageClassName is the volume's class. The default
                          is the host's default class.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      type:
                        description: |-
                          type is Persistent (the default) or Ephemeral, which needs no StorageClass and loses the cluster with
                          etcd's pod. An ephemeral cluster has one member, and cannot sleep, move or be restored.
                        enum:
                        - Persistent
                        - Ephemeral
                        type: string
                    type: object
                type: object
              imagePullSecrets:
                description: imagePullSecrets name Secrets in this namespace for pulling
                  the images of the control plane, the agent and CoreDNS.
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
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              imageRepository:
                description: |-
                  imageRepository holds the kube-apiserver, kube-controller-manager, etcd and CoreDNS images. The default is
                  registry.k8s.io, unless the manager was installed with another.
                maxLength: 255
                type: string
                x-kubernetes-validations:
                - message: must be a registry with an optional path, such as registry.example.com/k8s,
                    without a scheme, tag or final slash
                  rule: self.matches('^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]+)?(/[a-z0-9]+([._-]+[a-z0-9]+)*)*$')
              placement:
                description: placement says on which nodes the control plane and the
                  agent run.
                properties:
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: nodeSelector holds labels that a node must have.
                    maxProperties: 32
                    type: object
                  tolerations:
                    description: tolerations open tainted nodes. Their operator is
                      Equal or Exists.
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
              replicas:
                default: 1
                description: replicas is the number of API servers and of controller
                  managers. With 0 the tenant sleeps.
                format: int32
                maximum: 5
                minimum: 0
                type: integer
              restoreFrom:
                description: restoreFrom makes the cluster from a backup. It can be
                  set only at creation, and removed afterwards.
                properties:
                  name:
                    description: name is the backup's.
                    maxLength: 256
                    type: string
                    x-kubernetes-validations:
                    - message: must be a backup's name as `nestling backup` prints
                        it, which ends in .backup
                      rule: self.matches('^([-_a-zA-Z0-9][-._a-zA-Z0-9]*/)*[-_a-zA-Z0-9][-._a-zA-Z0-9]*[.]backup$')
                  passphraseSecretKeyRef:
                    description: |-
                      passphraseSecretKeyRef names a passphrase of at least 32 characters, which encrypts the backups. Keep a
                      copy outside the host: without it they are worthless. Like the credentials' Secret, its Secret must have
                      the cluster's name in the label cluster.x-k8s.io/cluster-name, or be labelled shareable.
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
                  s3:
                    description: s3 is the bucket.
                    properties:
                      bucket:
                        description: bucket must exist.
                        maxLength: 63
                        pattern: ^[a-z0-9][-.a-z0-9]+[a-z0-9]$
                        type: string
                      credentialsSecretRef:
                        description: |-
                          credentialsSecretRef names a Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps ca.crt.
                          Beside serviceAccountRef, only its ca.crt counts.
                        properties:
                          name:
                            description: name is the object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                      endpoint:
                        description: endpoint is the store's URL, such as https://s3.eu-west-1.amazonaws.com.
                        maxLength: 256
                        type: string
                        x-kubernetes-validations:
                        - message: must be https:// or http:// and a host, without
                            a bucket, path or credentials
                          rule: self.matches('^https?://[^/@?#\\s]+/?$')
                      prefix:
                        description: prefix is a folder in the bucket.
                        maxLength: 256
                        pattern: ^([-_a-zA-Z0-9][-._a-zA-Z0-9]*/?)+$
                        type: string
                      region:
                        description: region is the bucket's. By default the store
                          is asked.
                        maxLength: 63
                        pattern: ^[-_a-zA-Z0-9]+$
                        type: string
                      serviceAccountRef:
                        description: |-
                          serviceAccountRef names a ServiceAccount to which the host gives a cloud identity, as IRSA and EKS Pod
                          Identity do. It must be labelled like the Secrets.
                        properties:
                          name:
                            description: name is the object's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - bucket
                    - endpoint
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .credentialsSecretRef
                      message: is required unless serviceAccountRef is set
                      rule: has(self.credentialsSecretRef) || has(self.serviceAccountRef)
                required:
                - name
                - passphraseSecretKeyRef
                - s3
                type: object
              version:
                description: |-
                  version is the Kubernetes version, such as v1.34.3. The oldest is v1.31.0. It goes up one minor version
                  at a time, and never below one that has started.
                maxLength: 64
                type: string
                x-kubernetes-validations:
                - message: must be a full Kubernetes version with a leading v, such
                    as v1.34.3, and at least v1.31.0
                  rule: self.matches('^v1[.](3[1-9]|[4-9][0-9])[.](0|[1-9][0-9]{0,2})(-[0-9A-Za-z]+([.-][0-9A-Za-z]+)*)?$')
            required:
            - version
            type: object
            x-kubernetes-validations:
            - fieldPath: .replicas
              message: a cluster with ephemeral storage cannot sleep, since it would
                lose its data
              rule: self.?replicas.orValue(1) > 0 || self.?etcd.?storage.?type.orValue('Persistent')
                != 'Ephemeral'
          status:
            description: status is the observed state.
            properties:
              availableReplicas:
                description: availableReplicas counts those that are available.
                format: int32
                type: integer
              backups:
                description: backups are the newest twenty in the bucket, as of the
                  last one. The newest comes first.
                items:
                  description: BackupStatus is a backup in the bucket.
                  properties:
                    creationTime:
                      description: creationTime is when it was begun.
                      format: date-time
                      type: string
                    name:
                      description: name is what a restore takes.
                      maxLength: 256
                      type: string
                      x-kubernetes-validations:
                      - message: must be a backup's name as `nestling backup` prints
                          it, which ends in .backup
                        rule: self.matches('^([-_a-zA-Z0-9][-._a-zA-Z0-9]*/)*[-_a-zA-Z0-9][-._a-zA-Z0-9]*[.]backup$')
                  required:
                  - creationTime
                  - name
                  type: object
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              certificates:
                description: certificates says when each of the tenant's certificates
                  expires.
                items:
                  description: CertificateStatus says when a certificate expires.
                  properties:
                    expirationTime:
                      description: expirationTime is when it expires.
                      format: date-time
                      type: string
                    secretName:
                      description: secretName is the Secret that holds it.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - expirationTime
                  - secretName
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - secretName
                x-kubernetes-list-type: map
              conditions:
                description: |-
                  conditions are Available, which sums up CertificatesAvailable, EtcdAvailable, APIServerAvailable and
                  ControllerManagerAvailable; and Running, InputsAvailable, EtcdMembersReady, EtcdSpaceAvailable,
                  VersionCurrent, BackedUp, Restored, Movable, CACurrent, SigningKeyCurrent, ExternalCertificateAvailable,
                  IssuerPublished, ActivityKnown, CanSleep and Paused.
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
              externalManagedControlPlane:
                description: 'externalManagedControlPlane is always true: the control
                  plane has no Machines.'
                type: boolean
              initialization:
                description: initialization tells Cluster API how far provisioning
                  has come.
                properties:
                  controlPlaneInitialized:
                    description: controlPlaneInitialized is true once the API server
                      has accepted requests.
                    type: boolean
                type: object
              lastActivity:
                description: lastActivity is the last use of the tenant, if its NestedCluster's
                  spec.lifecycle depends on that. It lags by up to a minute.
                properties:
                  cause:
                    description: cause says what it was, such as a request by a certain
                      user.
                    maxLength: 512
                    type: string
                  time:
                    description: time is when it was.
                    format: date-time
                    type: string
                type: object
              lastRestoreTime:
                description: lastRestoreTime is when its last restore or move ended.
                format: date-time
                type: string
              lastWakeTime:
                description: lastWakeTime is when the tenant's last sleep ended.
                format: date-time
                type: string
              mode:
                description: mode is Running, or else why the tenant is stopped.
                enum:
                - Running
                - Asleep
                - Restoring
                - Moving
                - ReadyToMove
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              readyReplicas:
                description: readyReplicas counts those that are ready.
                format: int32
                type: integer
              replicas:
                description: replicas counts the API server pods.
                format: int32
                type: integer
              requests:
                description: requests are the outcomes of the last backup and the
                  last restore that an annotation asked for.
                items:
                  description: RequestStatus is the outcome of the last request by
                    one annotation.
                  properties:
                    annotation:
                      description: annotation is the request's key.
                      maxLength: 317
                      type: string
                    backup:
                      description: backup is the one that was made or restored.
                      maxLength: 256
                      type: string
                      x-kubernetes-validations:
                      - message: must be a backup's name as `nestling backup` prints
                          it, which ends in .backup
                        rule: self.matches('^([-_a-zA-Z0-9][-._a-zA-Z0-9]*/)*[-_a-zA-Z0-9][-._a-zA-Z0-9]*[.]backup$')
                    failureMessage:
                      description: failureMessage says why nothing was done.
                      maxLength: 4096
                      type: string
                    value:
                      description: value is the request's value.
                      maxLength: 262144
                      type: string
                  required:
                  - annotation
                  - value
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - annotation
                x-kubernetes-list-type: map
              selector:
                description: selector picks the API server pods.
                maxLength: 4096
                type: string
              serviceAccountIssuer:
                description: serviceAccountIssuer is the issuer of new tokens, if
                  that is not the cluster's own.
                maxLength: 400
                type: string
                x-kubernetes-validations:
                - message: must be a URL such as https://oidc.example.com, in lower
                    case and without a query or a final slash
                  rule: self.matches('^https://[a-z0-9][-a-z0-9.]*(:[0-9]+)?(/[a-zA-Z0-9][-._a-zA-Z0-9]*)*$')
              stopping:
                description: stopping is set at the beginning of the mode Asleep.
                  The tenant's pods stop first, and then its control plane.
                enum:
                - Pods
                - ControlPlane
                type: string
              upToDateReplicas:
                description: upToDateReplicas counts those that match the spec.
                format: int32
                type: integer
              version:
                description: version is the Kubernetes version that was last rolled
                  out in full.
                maxLength: 64
                type: string
              versions:
                description: versions counts the API servers of each version, oldest
                  first.
                items:
                  description: StatusVersion groups version-related status information.
                  properties:
                    replicas:
                      description: replicas is the number of replicas at this version.
                      format: int32
                      minimum: 1
                      type: integer
                    version:
                      description: version is the Kubernetes version.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - version
                  type: object
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - version
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
