# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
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
