# `errors` has a part of each expected error. `update` is a merge patch on the created object.

- resource: apiresourceschemas.apis.kcp.io
  create:
    metadata: {name: v1.as.core}
    spec:
      group: ""
      scope: Cluster
      names: {plural: as, singular: a, kind: A, listKind: AList}
      versions: [{name: v1, storage: true, schema: {type: object}}]
  update: {spec: {scope: Namespaced}}
  errors: [": is immutable"]

- resource: apiresourceschemas.apis.kcp.io
  create:
    metadata: {name: 1.as.a.k8s.io}
    spec:
      group: a.k8s.io
      scope: Cluster
      names: {plural: as, kind: A}
      versions: [{name: v1, storage: false, schema: {type: object, properties: {a: {}}}}]
  errors:
    - protected groups must have approval annotation
    - in front of .as.a.k8s.io
    - "spec.names.listKind: Required value"
    - "spec.names.singular: Required value"
    - must have exactly one version marked as storage version
    - "spec.versions[0].schema.openAPIV3Schema.properties[a].type: Required value"

- resource: apiexports.apis.kcp.io
  create:
    spec:
      resources: [{name: as, group: "", schema: v1.as.core}, {name: bs, group: bb.example, schema: v1.bs}]
      permissionClaims: [{resource: secrets, verbs: [get]}, {group: bb.example, resource: cs, verbs: [get]}]
  errors: ["spec.permissionClaims[1].identityHash", "must end in .bs.bb.example"]

- resource: apibindings.apis.kcp.io
  create: {spec: {reference: {}}}
  errors: ["spec.reference.export: Required value"]

- resource: apibindings.apis.kcp.io
  create:
    spec:
      reference: {export: {name: a}}
      permissionClaims:
        - {resource: secrets, verbs: [get], state: Accepted, selector: {}}
        - {resource: events, verbs: [get], state: Rejected, selector: {matchAll: true, matchLabels: {a: b}}}
  errors: [either one of matchAll, matchLabels cannot be used with matchAll]

- resource: apibindings.apis.kcp.io
  create:
    spec:
      reference: {export: {name: a, path: "root:org"}}
      permissionClaims: [{resource: secrets, verbs: [get], state: Accepted, selector: {matchAll: true}}]
  update:
    spec: {permissionClaims: [{resource: secrets, verbs: [get], state: Accepted, selector: {matchLabels: {a: b}}}]}
  errors: []

- resource: logicalclusters.core.kcp.io
  create: {metadata: {name: other}}
  errors: ["metadata.name: Unsupported value"]

- resource: workspaces.tenancy.kcp.io
  create: {metadata: {name: a.b}}
  errors: ["metadata.name: Invalid value"]

- resource: workspaces.tenancy.kcp.io
  create: {spec: {type: {name: a, path: root}, cluster: c, URL: u}}
  update: {spec: {type: {name: b, path: null}, cluster: d, URL: null}}
  errors: [cluster is immutable, name is immutable, path is immutable, URL cannot be unset]

- resource: apibindings.apis.kcp.io
  create:
    spec:
      reference: {export: {name: a}}
      permissionClaims: [{resource: secrets, verbs: [get], state: Accepted, selector: {matchLabels: {a: b}}}]
  update:
    spec:
      reference: {export: {name: b}}
      permissionClaims: [{resource: secrets, verbs: [get], state: Accepted, selector: {matchLabels: {a: c}}}]
  errors: [Permission claim selector is immutable, APIExport reference must not be changed]

- resource: partitionsets.topology.kcp.io
  create: {spec: {shardSelector: {matchLabels: {"a b": c}, matchExpressions: [{key: a, operator: In}]}}}
  errors: [In and NotIn need values, must be a valid label key]
