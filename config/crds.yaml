# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apiconversions.apis.kcp.io
spec:
  group: apis.kcp.io
  names:
    categories:
    - kcp
    kind: APIConversion
    listKind: APIConversionList
    plural: apiconversions
    singular: apiconversion
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Rules for converting between the versions of a schema. They are stored and never run.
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
            description: The rules.
            properties:
              conversions:
                description: One for each direction between two versions.
                items:
                  properties:
                    from:
                      description: The source version.
                      minLength: 1
                      pattern: ^v[1-9][0-9]*([a-z]+[1-9][0-9]*)?$
                      type: string
                    preserve:
                      description: The paths of fields that the target version lacks.
                      items:
                        type: string
                      type: array
                    rules:
                      description: One for each field to set.
                      items:
                        properties:
                          destination:
                            description: The path in the target.
                            minLength: 1
                            type: string
                          field:
                            description: The path in the source.
                            minLength: 1
                            type: string
                          transformation:
                            description: A CEL expression over the source field, `self`.
                            type: string
                        required:
                        - destination
                        - field
                        type: object
                      type: array
                      x-kubernetes-list-map-keys:
                      - destination
                      x-kubernetes-list-type: map
                    to:
                      description: The target version.
                      minLength: 1
                      pattern: ^v[1-9][0-9]*([a-z]+[1-9][0-9]*)?$
                      type: string
                  required:
                  - from
                  - rules
                  - to
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - from
                - to
                x-kubernetes-list-type: map
            required:
            - conversions
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apiexportendpointslices.apis.kcp.io
spec:
  group: apis.kcp.io
  names:
    categories:
    - kcp
    kind: APIExportEndpointSlice
    listKind: APIExportEndpointSliceList
    plural: apiexportendpointslices
    singular: apiexportendpointslice
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.export.name
      name: Export
      type: string
    - jsonPath: .spec.partition
      name: Partition
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lists the URLs at which a provider's controllers reach the consumers of an APIExport.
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
            description: Which export, on which shards.
            properties:
              export:
                description: The APIExport. It cannot change.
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
                x-kubernetes-validations:
                - message: APIExport reference must not be changed
                  rule: self == oldSelf
              partition:
                description: A Partition in this workspace that narrows the shards.
                type: string
            required:
            - export
            type: object
          status:
            description: The URLs.
            properties:
              conditions:
                description: Whether the slice's references are valid.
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
              endpoints:
                description: One for each shard that has consumers.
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
                x-kubernetes-list-map-keys:
                - url
                x-kubernetes-list-type: map
              shardSelector:
                description: The partition's label selector, as text.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apiresourceschemas.apis.kcp.io
spec:
  group: apis.kcp.io
  names:
    categories:
    - kcp
    kind: APIResourceSchema
    listKind: APIResourceSchemaList
    plural: apiresourceschemas
    singular: apiresourceschema
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A resource's definition, for an APIExport to offer. Its name is `<prefix>.<plural>.<group>`.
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
            description: Much like a CRD's. It cannot change.
            properties:
              conversion:
                description: How objects pass between versions. Needed if there are several.
                properties:
                  strategy:
                    description: None changes only the apiVersion.
                    enum:
                    - None
                    - Webhook
                    type: string
                  webhook:
                    description: For the strategy Webhook.
                    properties:
                      clientConfig:
                        description: Where the webhook is.
                        properties:
                          caBundle:
                            description: The PEM certificates that its certificate must chain to.
                            format: byte
                            type: string
                          url:
                            description: An https URL without user, query or fragment.
                            format: uri
                            type: string
                        type: object
                      conversionReviewVersions:
                        description: The versions of ConversionReview that it takes, the preferred one first.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - conversionReviewVersions
                    type: object
                required:
                - strategy
                type: object
                x-kubernetes-validations:
                - message: Webhook must be specified if strategy=Webhook
                  rule: (self.strategy == 'Webhook') == has(self.webhook)
              group:
                description: The API group; empty for the core group.
                type: string
              nameValidation:
                default: DNS1123Subdomain
                description: The rule for the names of objects.
                enum:
                - DNS1123Subdomain
                - PathSegmentName
                type: string
              names:
                description: What the resource is called.
                properties:
                  categories:
                    description: Sets of resources that include this one, such as `all`.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  kind:
                    description: The objects' kind.
                    type: string
                  listKind:
                    description: The kind of their lists.
                    type: string
                  plural:
                    description: The name in URLs.
                    type: string
                  shortNames:
                    description: Abbreviations for the command line.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  singular:
                    description: The name of one object, in lower case.
                    type: string
                required:
                - kind
                - plural
                type: object
              scope:
                description: Whether objects live in namespaces.
                enum:
                - Cluster
                - Namespaced
                type: string
              versions:
                description: Exactly one of them is stored.
                items:
                  properties:
                    additionalPrinterColumns:
                      description: The columns of `kubectl get`.
                      items:
                        properties:
                          description:
                            description: What the column shows.
                            type: string
                          format:
                            description: An OpenAPI format.
                            type: string
                          jsonPath:
                            description: Where the value is.
                            type: string
                          name:
                            description: The heading.
                            type: string
                          priority:
                            description: Above 0, shown only in wide output.
                            format: int32
                            type: integer
                          type:
                            description: One of boolean, date, integer, number and string.
                            type: string
                        required:
                        - jsonPath
                        - name
                        - type
                        type: object
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    deprecated:
                      description: Whether clients that use it are warned.
                      type: boolean
                    deprecationWarning:
                      description: The text of that warning.
                      type: string
                    name:
                      description: Such as v1 or v2beta1.
                      minLength: 1
                      pattern: ^v[1-9][0-9]*([a-z]+[1-9][0-9]*)?$
                      type: string
                    schema:
                      description: A structural OpenAPI v3 schema.
                      type: object
                      x-kubernetes-map-type: atomic
                      x-kubernetes-preserve-unknown-fields: true
                    served:
                      default: true
                      description: Whether clients may use it.
                      type: boolean
                    storage:
                      description: Whether objects are stored in it.
                      type: boolean
                    subresources:
                      description: The endpoints below an object.
                      properties:
                        scale:
                          description: If present, /scale is served.
                          properties:
                            labelSelectorPath:
                              description: The path to a label selector in text form.
                              type: string
                            specReplicasPath:
                              description: The path to the replicas asked for, under .spec.
                              type: string
                            statusReplicasPath:
                              description: The path to the replicas observed, under .status.
                              type: string
                          required:
                          - specReplicasPath
                          - statusReplicasPath
                          type: object
                        status:
                          description: If present, the status is written through /status alone.
                          type: object
                      type: object
                  required:
                  - name
                  - schema
                  - served
                  - storage
                  type: object
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            required:
            - group
            - names
            - scope
            - versions
            type: object
            x-kubernetes-validations:
            - message: Conversion must be specified when multiple versions exist
              rule: size(self.versions) == 1 || has(self.conversion)
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cachedobjects.cache.kcp.io
spec:
  group: cache.kcp.io
  names:
    categories:
    - kcp
    kind: CachedObject
    listKind: CachedObjectList
    plural: cachedobjects
    singular: cachedobject
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The copy of one object, in the cache server.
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
            description: The copy.
            properties:
              raw:
                description: The object as its workspace has it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - raw
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cachedresourceendpointslices.cache.kcp.io
spec:
  group: cache.kcp.io
  names:
    categories:
    - kcp
    kind: CachedResourceEndpointSlice
    listKind: CachedResourceEndpointSliceList
    plural: cachedresourceendpointslices
    singular: cachedresourceendpointslice
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cachedResource.name
      name: CachedResource
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lists the URLs that serve the copies of a CachedResource.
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
            description: Which copies, on which shards.
            properties:
              cachedResource:
                description: The CachedResource. It cannot change.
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
                x-kubernetes-validations:
                - message: CachedResource reference must not be changed
                  rule: self == oldSelf
              export:
                description: The APIExport that offers it. It cannot change.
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
                x-kubernetes-validations:
                - message: APIExport reference must not be changed
                  rule: self == oldSelf
              partition:
                description: A Partition in this workspace that narrows the shards.
                type: string
            required:
            - cachedResource
            - export
            type: object
          status:
            description: The URLs.
            properties:
              conditions:
                description: Whether the slice's references are valid.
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
              endpoints:
                description: One for each shard that has consumers.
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
                x-kubernetes-list-map-keys:
                - url
                x-kubernetes-list-type: map
              shardSelector:
                description: The partition's label selector, as text.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: logicalclusterdumps.migration.kcp.io
spec:
  group: migration.kcp.io
  names:
    kind: LogicalClusterDump
    listKind: LogicalClusterDumpList
    plural: logicalclusterdumps
    singular: logicalclusterdump
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A request for all that a logical cluster stores.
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
            description: The request has no options.
            type: object
          status:
            description: The answer.
            properties:
              entries:
                description: One for each object.
                items:
                  properties:
                    key:
                      description: The storage key.
                      type: string
                    value:
                      description: The stored bytes.
                      format: byte
                      type: string
                  required:
                  - key
                  - value
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: logicalclustermigrations.migration.kcp.io
spec:
  group: migration.kcp.io
  names:
    categories:
    - kcp
    kind: LogicalClusterMigration
    listKind: LogicalClusterMigrationList
    plural: logicalclustermigrations
    singular: logicalclustermigration
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.logicalCluster
      name: Logical Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.destinationShard
      name: Destination
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Moves a logical cluster to another shard. Its clients are told to retry meanwhile.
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
            description: What moves, and where to.
            properties:
              destinationShard:
                description: The name of the Shard to move to.
                minLength: 1
                type: string
              logicalCluster:
                description: The cluster's name.
                minLength: 1
                type: string
            required:
            - destinationShard
            - logicalCluster
            type: object
          status:
            description: How far it has come.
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
              originShard:
                description: The name of the Shard that held it.
                type: string
              phase:
                default: Preparing
                description: The present step.
                enum:
                - Preparing
                - Migrating
                - OriginCleanup
                - DestinationFinalize
                - Completed
                - Failed
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: logicalclusters.core.kcp.io
spec:
  group: core.kcp.io
  names:
    categories:
    - kcp
    kind: LogicalCluster
    listKind: LogicalClusterList
    plural: logicalclusters
    singular: logicalcluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.URL
      name: URL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The object that makes a logical cluster exist. Each has one, named `cluster`.
        properties:
          apiVersion:
            description: The object's group and version.
            type: string
          kind:
            description: The object's kind.
            type: string
          metadata:
            properties:
              name:
                enum:
                - cluster
                type: string
            type: object
          spec:
            default: {}
            description: Where the cluster came from.
            properties:
              createdBy:
                description: Who created it.
                properties:
                  extra:
                    additionalProperties:
                      items:
                        type: string
                      type: array
                    description: What else the authenticator said.
                    type: object
                  groups:
                    description: The user's groups.
                    items:
                      type: string
                    type: array
                  uid:
                    description: The user's id.
                    type: string
                  username:
                    description: The user's name.
                    type: string
                type: object
              directlyDeletable:
                default: false
                description: Whether users may delete this object, and not only its owner.
                type: boolean
              initializers:
                description: The controllers that must act before the cluster is Ready.
                items:
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9][a-z0-9]([-a-z0-9]*[a-z0-9])?))|(system:.+)$
                  type: string
                type: array
              owner:
                description: The object, usually a Workspace, that stands for this cluster in its parent.
                properties:
                  apiVersion:
                    description: The owner's group and version.
                    pattern: ^([^/]+/)?[^/]+$
                    type: string
                  cluster:
                    description: The owner's logical cluster.
                    minLength: 1
                    type: string
                  name:
                    description: The owner's name.
                    minLength: 1
                    type: string
                  namespace:
                    description: The owner's namespace, if it has one.
                    type: string
                  resource:
                    description: The owner's resource.
                    minLength: 1
                    type: string
                  uid:
                    description: The owner's UID.
                    type: string
                required:
                - apiVersion
                - cluster
                - name
                - resource
                - uid
                type: object
              terminators:
                description: The controllers that must act before it goes.
                items:
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9][a-z0-9]([-a-z0-9]*[a-z0-9])?))|(system:.+)$
                  type: string
                type: array
            type: object
          status:
            default: {}
            description: Where it is in its life.
            properties:
              URL:
                description: Where the cluster is served.
                type: string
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
              initializers:
                description: Those that have yet to finish.
                items:
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9][a-z0-9]([-a-z0-9]*[a-z0-9])?))|(system:.+)$
                  type: string
                type: array
              phase:
                default: Scheduling
                description: The stage of its life.
                enum:
                - Scheduling
                - Initializing
                - Ready
                - Unavailable
                - Inactive
                - Terminating
                - Deleting
                type: string
              terminators:
                description: Those that have yet to finish.
                items:
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9][a-z0-9]([-a-z0-9]*[a-z0-9])?))|(system:.+)$
                  type: string
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: partitions.topology.kcp.io
spec:
  group: topology.kcp.io
  names:
    categories:
    - kcp
    kind: Partition
    listKind: PartitionList
    plural: partitions
    singular: partition
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[*].name
      name: Owner
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A set of shards, to which an endpoint slice can be narrowed.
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
            description: Which shards.
            properties:
              selector:
                description: The labels that they have.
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
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: partitionsets.topology.kcp.io
spec:
  group: topology.kcp.io
  names:
    categories:
    - kcp
    kind: PartitionSet
    listKind: PartitionSetList
    plural: partitionsets
    singular: partitionset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.count
      name: Count
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Keeps one Partition for each combination of some shard labels.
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
            description: How shards are divided.
            properties:
              dimensions:
                description: The labels to divide by.
                items:
                  type: string
                type: array
              shardSelector:
                description: The shards to divide. All by default.
                properties:
                  matchExpressions:
                    description: Requirements that must all hold.
                    items:
                      properties:
                        key:
                          description: The label.
                          maxLength: 317
                          pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                          type: string
                        operator:
                          description: How it is tested.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          description: For In and NotIn.
                          items:
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values, and Exists and DoesNotExist take none
                        rule: "self.operator in ['In', 'NotIn'] ? has(self.values) && size(self.values) > 0 : !has(self.values)"
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    description: Labels that must all be present.
                    maxProperties: 10
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a valid label key
                      rule: self.all(key, key.matches('^([a-z0-9]([-.a-z0-9]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
                x-kubernetes-map-type: atomic
            type: object
          status:
            description: The outcome.
            properties:
              conditions:
                description: Whether they are up to date.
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
              count:
                description: The number of partitions.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaceauthenticationconfigurations.tenancy.kcp.io
spec:
  group: tenancy.kcp.io
  names:
    categories:
    - kcp
    kind: WorkspaceAuthenticationConfiguration
    listKind: WorkspaceAuthenticationConfigurationList
    plural: workspaceauthenticationconfigurations
    singular: workspaceauthenticationconfiguration
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Token issuers, for the workspaces of each type that names this object.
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
            description: The issuers.
            properties:
              jwt:
                description: One for each OpenID Connect issuer.
                items:
                  properties:
                    claimMappings:
                      description: How claims become a user.
                      properties:
                        extra:
                          description: Further attributes of the user.
                          items:
                            properties:
                              key:
                                description: The attribute, as a path under a domain.
                                type: string
                              valueExpression:
                                description: A CEL expression over `claims` that gives its values.
                                type: string
                            required:
                            - key
                            - valueExpression
                            type: object
                          type: array
                        groups:
                          description: The user's groups.
                          properties:
                            claim:
                              description: The claim that has the value.
                              minLength: 1
                              type: string
                            expression:
                              description: A CEL expression over `claims` that gives the value.
                              minLength: 1
                              type: string
                            prefix:
                              description: Put before the claim's value.
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: either claim or expression must be specified
                            rule: has(self.claim) || has(self.expression)
                          - message: claim and expression cannot both be specified
                            rule: "!has(self.claim) || !has(self.expression)"
                          - message: prefix can only be specified when claim is specified
                            rule: has(self.claim) || !has(self.prefix)
                        uid:
                          description: The user's id.
                          properties:
                            claim:
                              description: The claim that has the value.
                              minLength: 1
                              type: string
                            expression:
                              description: A CEL expression over `claims` that gives the value.
                              minLength: 1
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: claim and expression cannot both be specified
                            rule: "!has(self.claim) || !has(self.expression)"
                        username:
                          description: The user's name.
                          properties:
                            claim:
                              description: The claim that has the value.
                              minLength: 1
                              type: string
                            expression:
                              description: A CEL expression over `claims` that gives the value.
                              minLength: 1
                              type: string
                            prefix:
                              description: Put before the claim's value.
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: either claim or expression must be specified
                            rule: has(self.claim) || has(self.expression)
                          - message: claim and expression cannot both be specified
                            rule: "!has(self.claim) || !has(self.expression)"
                          - message: prefix can only be specified when claim is specified
                            rule: has(self.claim) || !has(self.prefix)
                      type: object
                    claimValidationRules:
                      description: What a token's claims must satisfy.
                      items:
                        properties:
                          claim:
                            description: A claim that must be present.
                            minLength: 1
                            type: string
                          expression:
                            description: A CEL expression over `claims` that must be true.
                            minLength: 1
                            type: string
                          message:
                            description: What is reported if it is not.
                            minLength: 1
                            type: string
                          requiredValue:
                            description: The value that it must have.
                            minLength: 1
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: either claim or expression must be specified
                          rule: has(self.claim) || has(self.expression)
                        - message: claim and expression cannot both be specified
                          rule: "!has(self.claim) || !has(self.expression)"
                        - message: requiredValue can only be specified when claim is specified
                          rule: "has(self.requiredValue) ? has(self.claim) : has(self.expression)"
                        - message: message can only be specified when expression is specified
                          rule: "has(self.message) ? has(self.expression) : has(self.claim)"
                      type: array
                    issuer:
                      description: Who signs the tokens, and for whom.
                      properties:
                        audienceMatchPolicy:
                          description: MatchAny, if there are several audiences.
                          type: string
                        audiences:
                          description: The accepted values of the `aud` claim.
                          items:
                            type: string
                          type: array
                        certificateAuthority:
                          description: The PEM certificates that the issuer's certificate must chain to.
                          type: string
                        discoveryURL:
                          description: Where the discovery document is, if not below the issuer's URL.
                          type: string
                        url:
                          description: The value of the `iss` claim.
                          type: string
                      required:
                      - url
                      type: object
                    userValidationRules:
                      description: What that user must satisfy.
                      items:
                        properties:
                          expression:
                            description: A CEL expression over `user` that must be true.
                            type: string
                          message:
                            description: What is reported if it is not.
                            type: string
                        required:
                        - expression
                        - message
                        type: object
                      type: array
                  required:
                  - claimMappings
                  - issuer
                  type: object
                type: array
            required:
            - jwt
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspaces.tenancy.kcp.io
spec:
  group: tenancy.kcp.io
  names:
    categories:
    - kcp
    kind: Workspace
    listKind: WorkspaceList
    plural: workspaces
    shortNames:
    - ws
    singular: workspace
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type.name
      name: Type
      type: string
    - jsonPath: .metadata.labels['region']
      name: Region
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .spec.URL
      name: URL
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Accessible")].reason
      name: Access
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A child of this workspace. To clients it is a cluster of its own.
        properties:
          apiVersion:
            description: The object's group and version.
            type: string
          kind:
            description: The object's kind.
            type: string
          metadata:
            properties:
              name:
                maxLength: 63
                minLength: 1
                pattern: ^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$
                type: string
            type: object
          spec:
            default: {}
            description: What it is, and where.
            properties:
              URL:
                description: Where it is served. The server sets it.
                type: string
              cluster:
                description: The name of its logical cluster. The server sets it.
                type: string
                x-kubernetes-validations:
                - message: cluster is immutable
                  rule: self == oldSelf
              location:
                description: Which shards may hold it.
                properties:
                  selector:
                    description: The labels that the shard must have.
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
                type: object
              mount:
                description: Makes it a view of another server. It cannot change.
                properties:
                  ref:
                    description: An object in this workspace whose status has the URL and phase.
                    properties:
                      apiVersion:
                        description: The object's group and version.
                        type: string
                      kind:
                        description: The object's kind.
                        type: string
                      name:
                        description: The object's name.
                        type: string
                      namespace:
                        description: The object's namespace, if it has one.
                        type: string
                    required:
                    - apiVersion
                    - kind
                    - name
                    type: object
                required:
                - ref
                type: object
                x-kubernetes-validations:
                - message: mount is immutable
                  rule: self == oldSelf
              type:
                description: Its WorkspaceType; by default the one that the parent's type names. It cannot change.
                properties:
                  name:
                    description: The WorkspaceType's name.
                    pattern: ^[a-z]([a-z0-9-]{0,61}[a-z0-9])?
                    type: string
                  path:
                    description: The workspace that holds the type.
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: name is immutable
                  rule: self.name == oldSelf.name
                - message: path is immutable
                  rule: "has(self.path) ? has(oldSelf.path) && self.path == oldSelf.path : !has(oldSelf.path)"
            type: object
            x-kubernetes-validations:
            - message: URL cannot be unset
              rule: "!has(oldSelf.URL) || has(self.URL)"
            - message: cluster cannot be unset
              rule: "!has(oldSelf.cluster) || has(self.cluster)"
          status:
            default: {}
            description: Where it is in its life.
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
              initializers:
                description: The controllers that must still act before it is Ready.
                items:
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9][a-z0-9]([-a-z0-9]*[a-z0-9])?))|(system:.+)$
                  type: string
                type: array
              phase:
                default: Scheduling
                description: The stage of its life.
                enum:
                - Scheduling
                - Initializing
                - Ready
                - Unavailable
                - Inactive
                - Terminating
                - Deleting
                type: string
              terminators:
                description: The controllers that must still act before it goes.
                items:
                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*(:[a-z0-9][a-z0-9]([-a-z0-9]*[a-z0-9])?))|(system:.+)$
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workspacetypes.tenancy.kcp.io
spec:
  group: tenancy.kcp.io
  names:
    categories:
    - kcp
    kind: WorkspaceType
    listKind: WorkspaceTypeList
    plural: workspacetypes
    singular: workspacetype
  scope: Cluster
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: What workspaces of one sort start with, and where they may be.
        properties:
          apiVersion:
            description: The object's group and version.
            type: string
          kind:
            description: The object's kind.
            type: string
          metadata:
            properties:
              name:
                maxLength: 63
                minLength: 1
                not:
                  enum:
                  - system
                  - any
                pattern: ^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$
                type: string
            type: object
          spec:
            description: The type's rules.
            properties:
              additionalWorkspaceLabels:
                additionalProperties:
                  type: string
                description: Labels that a new workspace gets unless it sets them.
                type: object
              authenticationConfigurations:
                description: More token issuers that its workspaces accept.
                items:
                  properties:
                    name:
                      description: A WorkspaceAuthenticationConfiguration beside the type.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              defaultAPIBindingLifecycle:
                description: Whether those bindings are kept in step afterwards.
                enum:
                - InitializeOnly
                - Maintain
                type: string
              defaultAPIBindings:
                description: The exports that a new workspace is bound to.
                items:
                  properties:
                    export:
                      description: The APIExport's name.
                      type: string
                    path:
                      description: The export's workspace. The type's own by default.
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                  required:
                  - export
                  type: object
                type: array
              defaultChildWorkspaceType:
                default:
                  name: universal
                  path: root
                description: The type of a child that names none.
                properties:
                  name:
                    description: The WorkspaceType's name.
                    pattern: ^[a-z]([a-z0-9-]{0,61}[a-z0-9])?
                    type: string
                  path:
                    description: The workspace that holds the type.
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              extend:
                description: The types whose rules this one inherits.
                properties:
                  with:
                    description: The types to inherit from.
                    items:
                      properties:
                        name:
                          description: The WorkspaceType's name.
                          pattern: ^[a-z]([a-z0-9-]{0,61}[a-z0-9])?
                          type: string
                        path:
                          description: The workspace that holds the type.
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                type: object
              initializer:
                description: Whether a new workspace waits for this type's controller.
                type: boolean
              initializerPermissions:
                description: What that controller may do in the workspace.
                items:
                  properties:
                    apiGroups:
                      description: The API groups of the resources.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    nonResourceURLs:
                      description: Paths that are not resources.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    resourceNames:
                      description: If set, only objects of these names.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    resources:
                      description: The resources.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    verbs:
                      description: The verbs allowed, or `*`.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - verbs
                  type: object
                type: array
              limitAllowedChildren:
                description: The types that children may have.
                oneOf:
                - required:
                  - none
                - required:
                  - types
                properties:
                  none:
                    description: No type is allowed.
                    type: boolean
                  types:
                    description: These are allowed, and any that extends one.
                    items:
                      properties:
                        name:
                          description: The WorkspaceType's name.
                          pattern: ^[a-z]([a-z0-9-]{0,61}[a-z0-9])?
                          type: string
                        path:
                          description: The workspace that holds the type.
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    minItems: 1
                    type: array
                type: object
              limitAllowedParents:
                description: The types that the parent may have.
                oneOf:
                - required:
                  - none
                - required:
                  - types
                properties:
                  none:
                    description: No type is allowed.
                    type: boolean
                  types:
                    description: These are allowed, and any that extends one.
                    items:
                      properties:
                        name:
                          description: The WorkspaceType's name.
                          pattern: ^[a-z]([a-z0-9-]{0,61}[a-z0-9])?
                          type: string
                        path:
                          description: The workspace that holds the type.
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    minItems: 1
                    type: array
                type: object
              terminator:
                description: Whether a deleted workspace waits for this type's controller.
                type: boolean
              terminatorPermissions:
                description: What that controller may do in the workspace.
                items:
                  properties:
                    apiGroups:
                      description: The API groups of the resources.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    nonResourceURLs:
                      description: Paths that are not resources.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    resourceNames:
                      description: If set, only objects of these names.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    resources:
                      description: The resources.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    verbs:
                      description: The verbs allowed, or `*`.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - verbs
                  type: object
                type: array
            type: object
          status:
            description: Where its controllers connect.
            properties:
              conditions:
                description: Whether the type is ready.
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
              virtualWorkspaces:
                description: For each shard, one URL for initializers and one for terminators.
                items:
                  properties:
                    type:
                      description: Which workspaces it shows.
                      enum:
                      - initializing
                      - terminating
                      type: string
                    url:
                      description: The base URL.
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
