# A step is how often, an action, a path and a body. $n is the number of the request within its step. $megabyte and $long
# are texts of 1 MB and 10 kB, and $maps is a list of 8,000 small maps.
- name: patterns
  steps:
    - [200, POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: thing$ns.example.com},
        spec: {group: example.com, scope: Cluster, names: {plural: thing$ns, kind: Thing$n},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
            a: {type: string, pattern: '^[\p{L}\p{N}]{1,253}-a$n$'},
            b: {type: string, pattern: '^[\p{L}\p{N}]{1,253}-b$n$'},
            c: {type: string, pattern: '^[\p{L}\p{N}]{1,253}-c$n$'},
            d: {type: string, pattern: '^[\p{L}\p{N}]{1,253}-d$n$'}}}}}]}}]
    - [1, POST, /api/v1/namespaces/default/configmaps,
       {metadata: {name: c, ownerReferences: [{apiVersion: example.com/v1, kind: Unknown, name: a, uid: "1"}]}}]
    - [200, POST, /apis/example.com/v1/thing$ns, {apiVersion: example.com/v1, kind: Thing$n, metadata: {name: t}, a: b-a$n}]
    - [500, PATCH, /apis/apiextensions.k8s.io/v1/customresourcedefinitions/thing0s.example.com,
       {spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema:
         {type: object, properties: {a: {type: string, pattern: '^[\p{L}\p{N}]{1,253}-e$n$'}}}}}]}}]
- name: a large default
  steps:
    - [1, POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: things.example.com},
        spec: {group: example.com, scope: Cluster, names: {plural: things, kind: Thing},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}]
    - [4000, POST, /apis/example.com/v1/things, {apiVersion: example.com/v1, kind: Thing, metadata: {name: t$n}}]
    - [1, PATCH, /apis/apiextensions.k8s.io/v1/customresourcedefinitions/things.example.com,
       {spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema:
         {type: object, properties: {a: {type: string, default: $megabyte}}}}}]}}]
    - [1000, GET, "/apis/example.com/v1/things?limit=10", null]
    - [20, STALL, /apis/example.com/v1/things, null]
    - [20, STALL, "/apis/example.com/v1/things?watch=true", null]
- name: large trees
  steps:
    - [1, POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: things.example.com},
        spec: {group: example.com, scope: Cluster, names: {plural: things, kind: Thing},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema:
            {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}]
    - [500, POST, /apis/example.com/v1/things, {apiVersion: example.com/v1, kind: Thing, metadata: {name: t$n}, a: $maps}]
    - [500, PATCH, /apis/example.com/v1/things/t$n, {b: 1}]
    - [500, DELETE, /apis/example.com/v1/things/t$n, null]
- name: filling the store
  steps:
    - [600, POST, /api/v1/namespaces/default/configmaps, {metadata: {name: large$n}, data: {a: $megabyte}}]
    - [100000, POST, /api/v1/namespaces/default/configmaps, {metadata: {name: small$n}}]
- name: rewriting a large object
  steps:
    - [1, POST, /api/v1/namespaces/default/configmaps, {metadata: {name: c}, data: {a: $megabyte}}]
    - [20, STALL, "/api/v1/namespaces/default/configmaps?watch=true", null]
    - [5000, PATCH, /api/v1/namespaces/default/configmaps/c, {data: {b: "$n"}}]
- name: watches
  steps:
    - [1100, STALL, "/api/v1/namespaces/default/configmaps?watch=true", null]
    - [20000, STALL_MANY, "/api/v1/namespaces/default/configmaps?watch=true", null]
    - [1000, POST, /api/v1/namespaces/default/configmaps, {metadata: {name: c$n}, data: {a: $long}}]
- name: silent connections
  steps:
    - [3000, CONNECT, /, null]
- name: unread refusals
  steps:
    - [40, STALL_REFUSALS, /api/v1/$long, null]
- name: reviews with no body
  steps:
    - [2000, ANNOUNCE, /apis/authentication.k8s.io/v1/selfsubjectreviews, null]
- name: stalled lists
  steps:
    - [30, POST, /api/v1/namespaces/default/configmaps, {metadata: {name: c$n}, data: {a: $megabyte}}]
    - [1000, STALL, /api/v1/namespaces/default/configmaps, null]
    - [1000, PATCH, /api/v1/namespaces/default/configmaps/c0, {data: {b: "$n"}}]
- name: aggregated roles
  steps:
    - [1, POST, /apis/rbac.authorization.k8s.io/v1/clusterroles,
       {metadata: {name: part, labels: {part: all}},
        rules: [{verbs: [get], apiGroups: [""], resources: [secrets], resourceNames: [$megabyte]}]}]
    - [300, POST, /apis/rbac.authorization.k8s.io/v1/clusterroles,
       {metadata: {name: all$n}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: all}}]}}]
    - [300, POST, /apis/rbac.authorization.k8s.io/v1/clusterrolebindings,
       {metadata: {name: b$n}, roleRef: {kind: ClusterRole, name: all$n}, subjects: [{kind: User, name: hostile}]}]
    - [300, POST, /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, {spec: {namespace: default}}]
- name: large schemas
  steps:
    - [30, POST, /apis/apis.kcp.io/v1alpha1/apiresourceschemas,
       {apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v1.thing$ns.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: thing$ns, singular: thing$n, kind: Thing$n, listKind: Thing$nList},
          versions: [{name: v1, served: true, storage: true, schema: {type: object, description: $megabyte}}]}}]
    - [30, POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: e$n},
        spec: {resources: [{group: example.com, name: thing$ns, schema: v1.thing$ns.example.com, storage: {crd: {}}}]}}]
    - [30, POST, /apis/apis.kcp.io/v1alpha2/apibindings,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: b$n}, spec: {reference: {export: {name: e$n}}}}]
    - [100, GET, /openapi/v2, null]
    - [100, GET, /openapi/v3/apis/example.com/v1, null]
    - [30, DELETE, /apis/apis.kcp.io/v1alpha1/apiresourceschemas/v1.thing$ns.example.com, null]
- name: claims
  steps:
    - [2000, POST, /api/v1/namespaces/default/configmaps, {metadata: {name: c$n}}]
    - [1, POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: things}, spec: {}}]
    - [60, POST, /apis/apis.kcp.io/v1alpha2/apibindings,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: b$n},
        spec: {reference: {export: {name: things}},
          permissionClaims: [{resource: configmaps, verbs: [get], state: Accepted, selector: {matchAll: true}}]}}]
    - [20000, PATCH, /apis/apis.kcp.io/v1alpha2/apiexports/things,
       {metadata: {labels: {round: "$n"}}, spec: {permissionClaims: [{resource: configmaps, verbs: [get]}]}}]
- name: role bindings
  steps:
    - [20000, POST, /apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings,
       {metadata: {name: b$n}, roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: hostile}]}]
    - [500, POST, /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, {spec: {namespace: default}}]
- name: a quota on many objects
  steps:
    - [1, POST, /api/v1/namespaces/default/resourcequotas, {metadata: {name: maps}, spec: {hard: {configmaps: 1M}}}]
    - [25000, POST, /api/v1/namespaces/default/configmaps, {metadata: {name: c$n}}]
- name: costly CEL
  steps:
    - [1, POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: things.example.com},
        spec: {group: example.com, scope: Cluster, names: {plural: things, kind: Thing},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object,
            x-kubernetes-validations: [{rule: "lists.range(300).all(a, lists.range(300).all(b, a + b >= 0))"}]}}}]}}]
    - [2000, POST, "/apis/example.com/v1/things?dryRun=All", {apiVersion: example.com/v1, kind: Thing, metadata: {name: t$n}}]
- name: workspaces
  steps:
    - [5000, POST, /apis/tenancy.kcp.io/v1alpha1/workspaces,
       {apiVersion: tenancy.kcp.io/v1alpha1, kind: Workspace, metadata: {name: w$n}}]
# This one is last, since a run that is cut short leaves objects that nothing deletes.
- name: finalizers
  steps:
    - [1, POST, /api/v1/namespaces, {metadata: {name: app}}]
    - [20000, POST, /api/v1/namespaces/app/configmaps, {metadata: {name: c$n, finalizers: [example.com/hold]}}]
    - [1, DELETE, /api/v1/namespaces/app, null]
    - [20000, PATCH, /api/v1/namespaces/app/configmaps/c$n, {metadata: {finalizers: null}}]
