# A host's kind with each shape of field that a NestedShare can publish.
metadata: {name: stores.a.test}
spec:
  group: a.test
  scope: Namespaced
  names: {plural: stores, kind: Store}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer}
                tier: {type: string, default: small}
                host: {type: string}
                aliases: {type: array, items: {type: string}}
                outputName: {type: string}
                labels: {type: object, additionalProperties: {type: string}}
                login: {type: object, properties: {name: {type: string}, namespace: {type: string}, key: {type: string}}}
                disk: {type: object, default: {class: plain}, properties: {class: {type: string}, size: {type: integer}}}
                tuning: {type: object, default: {}, properties: {cache: {type: integer, default: 64}, trace: {type: boolean}}}
                users:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, properties: {name: {type: string}, role: {type: string}, admin: {type: boolean}}}
                routes:
                  type: array
                  items: {type: object, properties: {host: {type: string}, raw: {type: string}, weight: {type: integer, default: 10}}}
status:
  conditions: [{type: Established, status: "True"}]
