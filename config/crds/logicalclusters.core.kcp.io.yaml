# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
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
