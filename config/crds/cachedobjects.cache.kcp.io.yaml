# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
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
