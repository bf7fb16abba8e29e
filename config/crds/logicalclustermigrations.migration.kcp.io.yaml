# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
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
