# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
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
