# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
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
