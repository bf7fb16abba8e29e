# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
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
