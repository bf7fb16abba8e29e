# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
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
