# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cachedresources.cache.kcp.io
spec:
  group: cache.kcp.io
  names:
    categories:
    - kcp
    kind: CachedResource
    listKind: CachedResourceList
    plural: cachedresources
    singular: cachedresource
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.resource
      name: Resource
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Copies this workspace's objects of one cluster-scoped resource to the cache server.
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
            description: Which objects.
            properties:
              group:
                description: The resource's API group; empty for the core group.
                pattern: ^(|[a-z0-9]([-a-z0-9]*[a-z0-9](\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?)$
                type: string
              identity:
                description: Keeps these copies apart from others of the same resource.
                properties:
                  secretRef:
                    description: The Secret whose entry `key` is the identity. One is made if none is named.
                    properties:
                      name:
                        description: The Secret's name.
                        type: string
                      namespace:
                        description: The Secret's namespace.
                        type: string
                    type: object
                    x-kubernetes-map-type: atomic
                type: object
              labelSelector:
                description: The objects to copy. All by default.
                properties:
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: For In and NotIn.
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
                    description: Labels that must all be present.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              resource:
                description: The resource's plural.
                pattern: ^[a-z][-a-z0-9]*[a-z0-9]$
                type: string
              version:
                description: The version to copy.
                type: string
            required:
            - resource
            type: object
          status:
            description: How far the copying has come.
            properties:
              conditions:
                description: The details behind the phase.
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
              identityHash:
                description: The SHA-256 of the identity, in hex.
                type: string
              phase:
                default: Initializing
                description: The stage of its life.
                enum:
                - Scheduling
                - Initializing
                - Ready
                - Deleting
                - Deleted
                type: string
              resourceCounts:
                description: How many objects there are.
                properties:
                  cache:
                    description: In the cache server.
                    format: int64
                    type: integer
                  local:
                    description: In this workspace.
                    format: int64
                    type: integer
                required:
                - cache
                - local
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
