# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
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
