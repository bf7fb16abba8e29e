# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apibindings.apis.kcp.io
spec:
  group: apis.kcp.io
  names:
    categories:
    - kcp
    kind: APIBinding
    listKind: APIBindingList
    plural: apibindings
    singular: apibinding
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="BindingUpToDate")].reason
      name: Export
      type: string
    - jsonPath: .status.conditions[?(@.type=="PermissionClaimsAnswered")].reason
      name: Claims
      type: string
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: Serves the APIs of an APIExport in this workspace. Deleting it deletes their objects.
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
            description: Which export, and which of its claims are granted.
            properties:
              permissionClaims:
                description: The answers to the export's claims.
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
                    selector:
                      description: The objects that the provider may reach.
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
                      x-kubernetes-validations:
                      - message: Permission claim selector is immutable
                        rule: self == oldSelf || has(self.matchAll) != has(oldSelf.matchAll)
                    state:
                      description: Whether the claim is granted.
                      enum:
                      - Accepted
                      - Rejected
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
                  - selector
                  - state
                  - verbs
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                - identityHash
                x-kubernetes-list-type: map
              reference:
                description: What to bind. It cannot change.
                properties:
                  export:
                    description: The APIExport. Binding it takes the verb `bind` in its workspace.
                    properties:
                      name:
                        description: The object's name.
                        type: string
                      path:
                        description: The object's workspace. This one by default.
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: APIExport reference must not be changed
                  rule: self == oldSelf
            required:
            - reference
            type: object
          status:
            description: What is bound.
            properties:
              apiExportClusterName:
                description: The logical cluster of the export.
                type: string
              appliedPermissionClaims:
                description: The granted claims that are in effect.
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
                    selector:
                      description: The objects that the provider may reach.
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
                    verbs:
                      description: What the provider may do.
                      items:
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - resource
                  - selector
                  - verbs
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                - identityHash
                x-kubernetes-list-type: map
              boundResources:
                description: The resources served here. None is ever removed.
                items:
                  properties:
                    group:
                      description: The resource's API group.
                      type: string
                    resource:
                      description: The resource's plural.
                      type: string
                    schema:
                      description: The APIResourceSchema in use.
                      properties:
                        UID:
                          description: The schema's UID.
                          minLength: 1
                          type: string
                        identityHash:
                          description: The export's identity.
                          minLength: 1
                          type: string
                        name:
                          description: The schema's name.
                          minLength: 1
                          type: string
                      required:
                      - UID
                      - identityHash
                      - name
                      type: object
                    storageVersions:
                      description: Every version that objects were ever stored in.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - group
                  - resource
                  - schema
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                x-kubernetes-list-type: map
              conditions:
                description: How far the binding has come.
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
              exportPermissionClaims:
                description: What the export asks for.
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
              phase:
                description: Binding at first, then Bound for good.
                enum:
                - ""
                - Binding
                - Bound
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="BindingUpToDate")].reason
      name: Export
      type: string
    - jsonPath: .status.conditions[?(@.type=="PermissionClaimsAnswered")].reason
      name: Claims
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Serves the APIs of an APIExport in this workspace. Deleting it deletes their objects.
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
            description: Which export, and which of its claims are granted.
            properties:
              permissionClaims:
                description: The answers to the export's claims.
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
                    state:
                      description: Whether the claim is granted.
                      enum:
                      - Accepted
                      - Rejected
                      type: string
                  required:
                  - resource
                  - state
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                - identityHash
                x-kubernetes-list-type: map
              reference:
                description: What to bind. It cannot change.
                properties:
                  export:
                    description: The APIExport. Binding it takes the verb `bind` in its workspace.
                    properties:
                      name:
                        description: The object's name.
                        type: string
                      path:
                        description: The object's workspace. This one by default.
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: APIExport reference must not be changed
                  rule: self == oldSelf
            required:
            - reference
            type: object
          status:
            description: What is bound.
            properties:
              apiExportClusterName:
                description: The logical cluster of the export.
                type: string
              appliedPermissionClaims:
                description: The granted claims that are in effect.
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
                - identityHash
                x-kubernetes-list-type: map
              boundResources:
                description: The resources served here. None is ever removed.
                items:
                  properties:
                    group:
                      description: The resource's API group.
                      type: string
                    resource:
                      description: The resource's plural.
                      type: string
                    schema:
                      description: The APIResourceSchema in use.
                      properties:
                        UID:
                          description: The schema's UID.
                          minLength: 1
                          type: string
                        identityHash:
                          description: The export's identity.
                          minLength: 1
                          type: string
                        name:
                          description: The schema's name.
                          minLength: 1
                          type: string
                      required:
                      - UID
                      - identityHash
                      - name
                      type: object
                    storageVersions:
                      description: Every version that objects were ever stored in.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                  required:
                  - group
                  - resource
                  - schema
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - group
                - resource
                x-kubernetes-list-type: map
              conditions:
                description: How far the binding has come.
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
              exportPermissionClaims:
                description: What the export asks for.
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
              phase:
                description: Binding at first, then Bound for good.
                enum:
                - ""
                - Binding
                - Bound
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
