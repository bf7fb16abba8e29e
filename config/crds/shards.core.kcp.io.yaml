# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shards.core.kcp.io
spec:
  group: core.kcp.io
  names:
    categories:
    - kcp
    kind: Shard
    listKind: ShardList
    plural: shards
    singular: shard
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['region']
      name: Region
      type: string
    - jsonPath: .spec.baseURL
      name: URL
      type: string
    - jsonPath: .spec.externalURL
      name: External URL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A server, or a set of replicas, that holds logical clusters.
        properties:
          apiVersion:
            description: The object's group and version.
            type: string
          kind:
            description: The object's kind.
            type: string
          metadata:
            type: object
          spec:
            description: Its addresses.
            properties:
              baseURL:
                description: Where other shards and the front-proxy reach it.
                format: uri
                minLength: 1
                type: string
              externalURL:
                description: Where users reach it. The base URL by default.
                format: uri
                minLength: 1
                type: string
              virtualWorkspaceURL:
                description: Where its virtual workspaces are. The base URL by default.
                format: uri
                minLength: 1
                type: string
            required:
            - baseURL
            type: object
          status:
            description: Its state.
            properties:
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: How much of each resource it can hold.
                type: object
              conditions:
                description: Its health.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      type: string
                    reason:
                      description: Why, in one word.
                      type: string
                    severity:
                      description: "For a False condition: Error, Warning or Info."
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
