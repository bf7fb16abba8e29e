# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apiexports.apis.kcp.io
spec:
  group: apis.kcp.io
  names:
    categories:
    - kcp
    kind: APIExport
    listKind: APIExportList
    plural: apiexports
    singular: apiexport
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: Offers APIs to other workspaces, which take them with an APIBinding.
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
            description: What is offered, and what is asked in return.
            properties:
              identity:
                description: Keeps this export's objects apart from those of others with the same resource names.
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
              maximalPermissionPolicy:
                description: An upper bound on what consumers may do with the resources.
                oneOf:
                - required:
                  - local
                properties:
                  local:
                    description: Requests must also pass this workspace's RBAC, with names prefixed by `apis.kcp.io:binding:`.
                    type: object
                type: object
              permissionClaims:
                description: Other resources that the provider asks to reach in each consumer's workspace.
                items:
                  properties:
                    defaultSelector:
                      description: The objects covered when a workspace type makes the binding.
                      properties:
                        matchAll:
                          description: Every object. Excludes the other fields.
                          type: boolean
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
                    group:
                      default: ""
                      description: The resource's API group; empty for the core group.
                      pattern: ^(|[a-z0-9]([-a-z0-9]*[a-z0-9](\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?)$
                      type: string
                    identityHash:
                      default: ""
                      description: The identity of the export that provides the resource; empty for built-in ones.
                      type: string
                    resource:
                      description: The resource's plural. With a subresource, such as `serviceaccounts/token`, the resource must be claimed too.
                      pattern: ^[a-z][-a-z0-9]*[a-z0-9](/[a-z][-a-z0-9]*[a-z0-9])?$
                      type: string
                    verbs:
                      description: What the provider may do.
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - resource
                  - verbs
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                x-kubernetes-list-type: map
              resources:
                description: The resources on offer. A change reaches all consumers at once.
                items:
                  properties:
                    group:
                      description: The resource's API group; empty for the core group.
                      type: string
                    name:
                      description: The resource's plural.
                      type: string
                    schema:
                      description: The name of an APIResourceSchema in this workspace.
                      type: string
                    storage:
                      default:
                        crd: {}
                      description: Where the objects live.
                      oneOf:
                      - required:
                        - crd
                      - required:
                        - virtual
                      properties:
                        crd:
                          description: Each consumer has objects of its own.
                          type: object
                        virtual:
                          description: Consumers see the provider's objects.
                          properties:
                            identityHash:
                              description: The identity of the virtual resource.
                              type: string
                            reference:
                              description: The endpoint slice that serves the objects.
                              properties:
                                apiGroup:
                                  description: The object's API group.
                                  type: string
                                kind:
                                  description: The object's kind.
                                  type: string
                                name:
                                  description: The object's name.
                                  type: string
                              required:
                              - kind
                              - name
                              type: object
                              x-kubernetes-map-type: atomic
                          required:
                          - identityHash
                          - reference
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: Exactly one of crd or virtual must be set
                        rule: has(self.crd) != has(self.virtual)
                  required:
                  - group
                  - name
                  - schema
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                - group
                x-kubernetes-list-type: map
            type: object
          status:
            description: What the server made of it.
            properties:
              conditions:
                description: Whether the export can be bound.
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
                description: The SHA-256 of the identity, in hex. It never changes.
                type: string
              virtualWorkspaces:
                description: "Deprecated: read the export's APIExportEndpointSlice."
                items:
                  properties:
                    url:
                      description: The base URL of a virtual workspace.
                      minLength: 1
                      type: string
                  required:
                  - url
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Offers APIs to other workspaces, which take them with an APIBinding.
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
            description: What is offered, and what is asked in return.
            properties:
              identity:
                description: Keeps this export's objects apart from those of others with the same resource names.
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
              latestResourceSchemas:
                description: The names of the APIResourceSchemas on offer.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: set
              maximalPermissionPolicy:
                description: An upper bound on what consumers may do with the resources.
                oneOf:
                - required:
                  - local
                properties:
                  local:
                    description: Requests must also pass this workspace's RBAC, with names prefixed by `apis.kcp.io:binding:`.
                    type: object
                type: object
              permissionClaims:
                description: Other resources that the provider asks to reach in each consumer's workspace.
                items:
                  properties:
                    all:
                      description: Every object of the resource.
                      type: boolean
                    group:
                      default: ""
                      description: The resource's API group; empty for the core group.
                      pattern: ^(|[a-z0-9]([-a-z0-9]*[a-z0-9](\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?)$
                      type: string
                    identityHash:
                      default: ""
                      description: The identity of the export that provides the resource; empty for built-in ones.
                      type: string
                    resource:
                      description: The resource's plural. With a subresource, such as `serviceaccounts/token`, the resource must be claimed too.
                      pattern: ^[a-z][-a-z0-9]*[a-z0-9](/[a-z][-a-z0-9]*[a-z0-9])?$
                      type: string
                    resourceSelector:
                      description: Only these objects.
                      items:
                        properties:
                          name:
                            description: Any, if empty.
                            type: string
                          namespace:
                            description: Any, if empty.
                            type: string
                        type: object
                      type: array
                  required:
                  - resource
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                x-kubernetes-list-type: map
            type: object
          status:
            description: What the server made of it.
            properties:
              conditions:
                description: Whether the export can be bound.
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
                description: The SHA-256 of the identity, in hex. It never changes.
                type: string
              virtualWorkspaces:
                description: "Deprecated: read the export's APIExportEndpointSlice."
                items:
                  properties:
                    url:
                      description: The base URL of a virtual workspace.
                      minLength: 1
                      type: string
                  required:
                  - url
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
