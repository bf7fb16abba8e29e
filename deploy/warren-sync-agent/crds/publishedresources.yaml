# Generated from crates/apis/src/kcp by `UPDATE_CRDS=1 cargo test -p warren-apis`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: publishedresources.syncagent.kcp.io
spec:
  group: syncagent.kcp.io
  names:
    kind: PublishedResource
    listKind: PublishedResourceList
    plural: publishedresources
    singular: publishedresource
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.resource.kind
      name: Kind
      type: string
    - jsonPath: .status.resourceSchemaName
      name: Schema
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Offers one kind of this cluster to the workspaces that bind an APIExport.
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
            properties:
              deletion:
                properties:
                  waitForFinalizers:
                    description: The copy stays while the tenant's object has one of these finalizers.
                    items:
                      type: string
                    type: array
                required:
                - waitForFinalizers
                type: object
              enableWorkspacePaths:
                description: Looks up each workspace's path, for templates and for an annotation on the copy.
                type: boolean
              filter:
                description: Only objects that pass have a copy.
                properties:
                  namespace:
                    description: For the labels of the object's namespace.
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
                    description: For the object's own labels.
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
              mutation:
                description: Changes on the way, made in order.
                properties:
                  spec:
                    description: From the original to its copy.
                    items:
                      description: Exactly one of its fields. Paths are in gjson's syntax, such as spec.ports.0.name.
                      properties:
                        cel:
                          description: Sets a field to a value of any type.
                          properties:
                            expression:
                              description: Over value, self (the object that is changed) and other (its counterpart).
                              type: string
                            path:
                              type: string
                          required:
                          - expression
                          - path
                          type: object
                        delete:
                          description: Removes a field.
                          properties:
                            path:
                              type: string
                          required:
                          - path
                          type: object
                        regex:
                          description: Rewrites a field as a string.
                          properties:
                            path:
                              type: string
                            pattern:
                              description: With none, the whole value is replaced.
                              type: string
                            replacement:
                              description: $1 stands for the first group.
                              type: string
                          required:
                          - path
                          type: object
                        template:
                          description: Sets a field to a string.
                          properties:
                            path:
                              type: string
                            template:
                              description: Over .Value, .LocalObject (the object that is changed) and .RemoteObject (its counterpart).
                              type: string
                          required:
                          - path
                          - template
                          type: object
                      type: object
                    type: array
                  status:
                    description: For the status that is passed on.
                    items:
                      description: Exactly one of its fields. Paths are in gjson's syntax, such as spec.ports.0.name.
                      properties:
                        cel:
                          description: Sets a field to a value of any type.
                          properties:
                            expression:
                              description: Over value, self (the object that is changed) and other (its counterpart).
                              type: string
                            path:
                              type: string
                          required:
                          - expression
                          - path
                          type: object
                        delete:
                          description: Removes a field.
                          properties:
                            path:
                              type: string
                          required:
                          - path
                          type: object
                        regex:
                          description: Rewrites a field as a string.
                          properties:
                            path:
                              type: string
                            pattern:
                              description: With none, the whole value is replaced.
                              type: string
                            replacement:
                              description: $1 stands for the first group.
                              type: string
                          required:
                          - path
                          type: object
                        template:
                          description: Sets a field to a string.
                          properties:
                            path:
                              type: string
                            template:
                              description: Over .Value, .LocalObject (the object that is changed) and .RemoteObject (its counterpart).
                              type: string
                          required:
                          - path
                          - template
                          type: object
                      type: object
                    type: array
                type: object
              naming:
                description: Where a new copy goes. Each is a Go template over .Object, .ClusterName and .ClusterPath.
                properties:
                  name:
                    description: By default, hashes of the object's namespace and name.
                    type: string
                  namespace:
                    description: By default, the name of the workspace's logical cluster.
                    type: string
                type: object
              projection:
                description: What the kind is called in workspaces.
                properties:
                  categories:
                    description: An empty list removes them.
                    items:
                      type: string
                    type: array
                  group:
                    type: string
                  kind:
                    description: Also sets the singular, and the plural to that with an "s".
                    type: string
                  plural:
                    type: string
                  scope:
                    enum:
                    - Cluster
                    - Namespaced
                    type: string
                  shortNames:
                    description: An empty list removes them.
                    items:
                      type: string
                    type: array
                  version:
                    description: The older way to rename the only version.
                    type: string
                  versions:
                    additionalProperties:
                      type: string
                    description: From a version's name here to its name there.
                    type: object
                type: object
              related:
                description: Other objects that travel with each object.
                items:
                  properties:
                    allowedNamespaces:
                      description: Namespaces of this cluster, beside the tenant's own, that its object may name. A lone * opens all of the cluster.
                      items:
                        type: string
                      type: array
                    cleanup:
                      description: Deletes the copy in the workspace with the tenant's object. A copy in this cluster always goes.
                      type: boolean
                    group:
                      type: string
                    identifier:
                      description: Names it in the annotations of the tenant's object.
                      type: string
                    identityHash:
                      description: The identity of the APIExport that provides the resource in workspaces, if that is another one.
                      type: string
                    kind:
                      description: The older way to name a resource.
                      enum:
                      - ConfigMap
                      - Secret
                      type: string
                    mutation:
                      description: Changes on the way, made in order.
                      properties:
                        spec:
                          description: From the original to its copy.
                          items:
                            description: Exactly one of its fields. Paths are in gjson's syntax, such as spec.ports.0.name.
                            properties:
                              cel:
                                description: Sets a field to a value of any type.
                                properties:
                                  expression:
                                    description: Over value, self (the object that is changed) and other (its counterpart).
                                    type: string
                                  path:
                                    type: string
                                required:
                                - expression
                                - path
                                type: object
                              delete:
                                description: Removes a field.
                                properties:
                                  path:
                                    type: string
                                required:
                                - path
                                type: object
                              regex:
                                description: Rewrites a field as a string.
                                properties:
                                  path:
                                    type: string
                                  pattern:
                                    description: With none, the whole value is replaced.
                                    type: string
                                  replacement:
                                    description: $1 stands for the first group.
                                    type: string
                                required:
                                - path
                                type: object
                              template:
                                description: Sets a field to a string.
                                properties:
                                  path:
                                    type: string
                                  template:
                                    description: Over .Value, .LocalObject (the object that is changed) and .RemoteObject (its counterpart).
                                    type: string
                                required:
                                - path
                                - template
                                type: object
                            type: object
                          type: array
                        status:
                          description: For the status that is passed on.
                          items:
                            description: Exactly one of its fields. Paths are in gjson's syntax, such as spec.ports.0.name.
                            properties:
                              cel:
                                description: Sets a field to a value of any type.
                                properties:
                                  expression:
                                    description: Over value, self (the object that is changed) and other (its counterpart).
                                    type: string
                                  path:
                                    type: string
                                required:
                                - expression
                                - path
                                type: object
                              delete:
                                description: Removes a field.
                                properties:
                                  path:
                                    type: string
                                required:
                                - path
                                type: object
                              regex:
                                description: Rewrites a field as a string.
                                properties:
                                  path:
                                    type: string
                                  pattern:
                                    description: With none, the whole value is replaced.
                                    type: string
                                  replacement:
                                    description: $1 stands for the first group.
                                    type: string
                                required:
                                - path
                                type: object
                              template:
                                description: Sets a field to a string.
                                properties:
                                  path:
                                    type: string
                                  template:
                                    description: Over .Value, .LocalObject (the object that is changed) and .RemoteObject (its counterpart).
                                    type: string
                                required:
                                - path
                                - template
                                type: object
                            type: object
                          type: array
                      type: object
                    object:
                      description: The names of the original and of its copy, by exactly one of reference, selector and template.
                      properties:
                        namespace:
                          description: Their namespaces, in the same way. By default, those of the tenant's object and of its copy.
                          properties:
                            reference:
                              description: A field that holds one name or a list of them, read on each side.
                              properties:
                                path:
                                  type: string
                                regex:
                                  properties:
                                    pattern:
                                      description: With none, the whole value is replaced.
                                      type: string
                                    replacement:
                                      description: $1 stands for the first group.
                                      type: string
                                  type: object
                              required:
                              - path
                              type: object
                            selector:
                              description: Finds originals by their labels.
                              properties:
                                matchExpressions:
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
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: Keys and values are templates over .LocalObject, .RemoteObject, .ClusterName and .ClusterPath.
                                  type: object
                                rewrite:
                                  description: From the original's name to the copy's, by exactly one of its fields.
                                  properties:
                                    regex:
                                      properties:
                                        pattern:
                                          description: With none, the whole value is replaced.
                                          type: string
                                        replacement:
                                          description: $1 stands for the first group.
                                          type: string
                                      type: object
                                    template:
                                      description: Sees what the labels see, and .Value and .RelatedObject.
                                      properties:
                                        template:
                                          type: string
                                      type: object
                                  type: object
                              required:
                              - rewrite
                              type: object
                            template:
                              description: Rendered for each side, over .Side, .Object, .ClusterName and .ClusterPath.
                              properties:
                                template:
                                  type: string
                              type: object
                          type: object
                        reference:
                          description: A field that holds one name or a list of them, read on each side.
                          properties:
                            path:
                              type: string
                            regex:
                              properties:
                                pattern:
                                  description: With none, the whole value is replaced.
                                  type: string
                                replacement:
                                  description: $1 stands for the first group.
                                  type: string
                              type: object
                          required:
                          - path
                          type: object
                        selector:
                          description: Finds originals by their labels.
                          properties:
                            matchExpressions:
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
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: Keys and values are templates over .LocalObject, .RemoteObject, .ClusterName and .ClusterPath.
                              type: object
                            rewrite:
                              description: From the original's name to the copy's, by exactly one of its fields.
                              properties:
                                regex:
                                  properties:
                                    pattern:
                                      description: With none, the whole value is replaced.
                                      type: string
                                    replacement:
                                      description: $1 stands for the first group.
                                      type: string
                                  type: object
                                template:
                                  description: Sees what the labels see, and .Value and .RelatedObject.
                                  properties:
                                    template:
                                      type: string
                                  type: object
                              type: object
                          required:
                          - rewrite
                          type: object
                        template:
                          description: Rendered for each side, over .Side, .Object, .ClusterName and .ClusterPath.
                          properties:
                            template:
                              type: string
                          type: object
                      type: object
                    origin:
                      description: Where the original is.
                      enum:
                      - service
                      - kcp
                      type: string
                    projection:
                      description: The resource of the copy, where it differs.
                      properties:
                        group:
                          type: string
                        resource:
                          description: The plural, such as secrets.
                          type: string
                        version:
                          type: string
                      type: object
                    resource:
                      description: The plural, such as secrets.
                      type: string
                    syncStatus:
                      description: Also passes the original's status to the copy.
                      type: boolean
                    version:
                      type: string
                    watch:
                      description: Asks that changes be followed. They always are, since the agent knows what each object refers to.
                      properties:
                        byOwner:
                          type: object
                        bySelector:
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
                      x-kubernetes-validations:
                      - message: give byOwner or bySelector
                        rule: has(self.byOwner) != has(self.bySelector)
                  required:
                  - identifier
                  - object
                  - origin
                  type: object
                  x-kubernetes-validations:
                  - message: give either resource or kind
                    rule: has(self.kind) != has(self.resource)
                  - message: resource and version go together
                    rule: has(self.resource) == has(self.version)
                type: array
              resource:
                description: The kind, as this cluster knows it.
                properties:
                  apiGroup:
                    description: Empty for the core group.
                    type: string
                  kind:
                    type: string
                  version:
                    description: The older way to name one version.
                    type: string
                  versions:
                    description: All by default.
                    items:
                      type: string
                    type: array
                required:
                - apiGroup
                - kind
                type: object
              synchronization:
                properties:
                  enabled:
                    description: If false, only the schema is published. That is for a kind that is related to another publication.
                    type: boolean
                required:
                - enabled
                type: object
            required:
            - resource
            type: object
          status:
            properties:
              conditions:
                description: Valid, Published and Ready.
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
              observedGeneration:
                description: The generation that the conditions speak of.
                format: int64
                type: integer
              resourceSchemaName:
                description: The APIResourceSchema that describes the kind to workspaces.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
