# A step is a method, a path and a body. One that has $n is taken for each number below the count, and $last is the
# last of those. $workspace is the case's workspace, and $uid that of the last object that was created alone.
# The controllers settle after each step.
- name: create namespaces
  count: 5000
  measured:
    - [POST, /api/v1/namespaces, {metadata: {name: n$n}}]
  then: [/api/v1/namespaces/n$last/serviceaccounts/default, 'uid']
- name: delete a namespace of ConfigMaps
  count: 20000
  given:
    - [POST, /api/v1/namespaces, {metadata: {name: app}}]
    - [POST, /api/v1/namespaces/app/configmaps, {metadata: {name: c$n}}]
  measured:
    - [DELETE, "/api/v1/namespaces/app", null]
  then: [/api/v1/namespaces/app/configmaps/c$last, 'NotFound']
- name: delete a namespace whose objects have finalizers
  count: 20000
  given:
    - [POST, /api/v1/namespaces, {metadata: {name: app}}]
    - [POST, /api/v1/namespaces/app/configmaps, {metadata: {name: c$n, finalizers: [example.com/hold]}}]
  measured:
    - [DELETE, "/api/v1/namespaces/app", null]
  then: [/api/v1/namespaces/app/configmaps/c$last, 'deletionTimestamp']
- name: take the finalizers off in a deleted namespace
  count: 20000
  given:
    - [POST, /api/v1/namespaces, {metadata: {name: app}}]
    - [POST, /api/v1/namespaces/app/configmaps, {metadata: {name: c$n, finalizers: [example.com/hold]}}]
    - [DELETE, "/api/v1/namespaces/app", null]
  measured:
    - [PATCH, "/api/v1/namespaces/app/configmaps/c$n",
       {metadata: {finalizers: null}}]
  then: [/api/v1/namespaces/app, 'NotFound']
- name: delete a workspace of RoleBindings
  count: 20000
  given:
    - [POST, /apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings,
       {metadata: {name: b$n},
        roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: u$n}]}]
  measured:
    - [DELETE, "/apis/tenancy.kcp.io/v1alpha1/workspaces/$workspace", null]
  then: [/apis/tenancy.kcp.io/v1alpha1/workspaces/$workspace, 'NotFound']
- name: delete a workspace of RoleBindings with finalizers
  count: 10000
  given:
    - [POST, /apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings,
       {metadata: {name: b$n, finalizers: [example.com/hold]},
        roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: u$n}]}]
  measured:
    - [DELETE, "/apis/tenancy.kcp.io/v1alpha1/workspaces/$workspace", null]
  then: [/apis/tenancy.kcp.io/v1alpha1/workspaces/$workspace, 'SomeResourcesRemain']
- name: create workspaces
  count: 2000
  measured:
    - [POST, /apis/tenancy.kcp.io/v1alpha1/workspaces,
       {apiVersion: tenancy.kcp.io/v1alpha1, kind: Workspace, metadata: {name: w$n}}]
  then: [/apis/tenancy.kcp.io/v1alpha1/workspaces/w$last, 'Ready']
- name: delete a workspace of workspaces
  count: 2000
  given:
    - [POST, /apis/tenancy.kcp.io/v1alpha1/workspaces,
       {apiVersion: tenancy.kcp.io/v1alpha1, kind: Workspace, metadata: {name: w$n}}]
  measured:
    - [DELETE, "/apis/tenancy.kcp.io/v1alpha1/workspaces/$workspace", null]
  then: [/apis/tenancy.kcp.io/v1alpha1/workspaces/$workspace, 'NotFound']
- name: create mounts
  count: 2000
  measured:
    - [POST, /apis/tenancy.kcp.io/v1alpha1/workspaces,
       {apiVersion: tenancy.kcp.io/v1alpha1, kind: Workspace, metadata: {name: w$n},
        spec: {mount: {ref: {apiVersion: example.com/v1, kind: Thing, name: t$n}}}}]
  then: [/apis/tenancy.kcp.io/v1alpha1/workspaces/w$last, 'MountObjectNotFound']
- name: create workspace types
  count: 2000
  measured:
    - [POST, /apis/tenancy.kcp.io/v1alpha1/workspacetypes,
       {apiVersion: tenancy.kcp.io/v1alpha1, kind: WorkspaceType, metadata: {name: t$n}, spec: {}}]
  then: [/apis/tenancy.kcp.io/v1alpha1/workspacetypes/t$last, 'initializingworkspaces']
- name: maintain a default binding in workspaces
  count: 1000
  given:
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: things},
        spec: {}}]
    - [POST, /apis/tenancy.kcp.io/v1alpha1/workspacetypes,
       {apiVersion: tenancy.kcp.io/v1alpha1, kind: WorkspaceType, metadata: {name: own}, spec: {}}]
    - [POST, /apis/tenancy.kcp.io/v1alpha1/workspaces,
       {apiVersion: tenancy.kcp.io/v1alpha1, kind: Workspace, metadata: {name: w$n},
        spec: {type: {path: "root:$workspace", name: own}}}]
  measured:
    - [PATCH, "/apis/tenancy.kcp.io/v1alpha1/workspacetypes/own",
       {spec: {defaultAPIBindingLifecycle: Maintain, defaultAPIBindings: [{path: "root:$workspace", export: things}]}}]
  then: [/apis/apis.kcp.io/v1alpha1/apiexportendpointslices/things, 'services/apiexport']
- name: collect dependents
  count: 20000
  given:
    - [POST, /api/v1/namespaces/default/configmaps, {metadata: {name: owner}}]
    - [POST, /api/v1/namespaces/default/configmaps,
       {metadata: {name: c$n, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: $uid}]}}]
  measured:
    - [DELETE, "/api/v1/namespaces/default/configmaps/owner", null]
  then: [/api/v1/namespaces/default/configmaps/c$last, 'NotFound']
- name: delete an owner in the foreground
  count: 20000
  given:
    - [POST, /api/v1/namespaces/default/configmaps, {metadata: {name: owner}}]
    - [POST, /api/v1/namespaces/default/configmaps,
       {metadata: {name: c$n, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: $uid,
        blockOwnerDeletion: true}]}}]
  measured:
    - [DELETE, "/api/v1/namespaces/default/configmaps/owner?propagationPolicy=Foreground", null]
  then: [/api/v1/namespaces/default/configmaps/owner, 'NotFound']
- name: orphan dependents
  count: 20000
  given:
    - [POST, /api/v1/namespaces/default/configmaps, {metadata: {name: owner}}]
    - [POST, /api/v1/namespaces/default/configmaps,
       {metadata: {name: c$n, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: $uid}]}}]
  measured:
    - [DELETE, "/api/v1/namespaces/default/configmaps/owner?propagationPolicy=Orphan", null]
  then: [/api/v1/namespaces/default/configmaps/owner, 'NotFound']
- name: create CRDs in one group
  count: 1000
  measured:
    - [POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: thing$ns.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: thing$ns, singular: thing$n, kind: Thing$n, listKind: Thing$nList},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}]
  then: [/apis/apiextensions.k8s.io/v1/customresourcedefinitions/thing$lasts.example.com, 'InitialNamesAccepted']
- name: delete CRDs in one group
  count: 1000
  given:
    - [POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: thing$ns.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: thing$ns, singular: thing$n, kind: Thing$n, listKind: Thing$nList},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}]
  measured:
    - [DELETE, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/thing$ns.example.com", null]
  then: [/apis/apiextensions.k8s.io/v1/customresourcedefinitions/thing$lasts.example.com, 'NotFound']
- name: delete a CRD whose objects have finalizers
  count: 20000
  given:
    - [POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: things.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: things, singular: thing, kind: Thing, listKind: ThingList},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}]
    - [POST, /apis/example.com/v1/things,
       {apiVersion: example.com/v1, kind: Thing, metadata: {name: t$n, finalizers: [example.com/hold]}}]
  measured:
    - [DELETE, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/things.example.com", null]
  then: [/apis/example.com/v1/things/t$last, 'deletionTimestamp']
- name: create exports
  count: 1000
  measured:
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: e$n},
        spec: {}}]
  then: [/apis/apis.kcp.io/v1alpha2/apiexports/e$last, 'identityHash']
- name: create schemas for as many exports
  count: 1000
  given:
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: e$n},
        spec: {resources: [{group: example.com, name: thing$ns, schema: v1.thing$ns.example.com, storage: {crd: {}}}]}}]
  measured:
    - [POST, /apis/apis.kcp.io/v1alpha1/apiresourceschemas,
       {apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v1.thing$ns.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: thing$ns, singular: thing$n, kind: Thing$n, listKind: Thing$nList},
          versions: [{name: v1, served: true, storage: true, schema: {type: object}}]}}]
  then: [/apis/apis.kcp.io/v1alpha1/apiresourceschemas/v1.thing$lasts.example.com, 'uid']
- name: bind exports of one group
  count: 1000
  given:
    - [POST, /apis/apis.kcp.io/v1alpha1/apiresourceschemas,
       {apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v1.thing$ns.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: thing$ns, singular: thing$n, kind: Thing$n, listKind: Thing$nList},
          versions: [{name: v1, served: true, storage: true, schema: {type: object}}]}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: e$n},
        spec: {resources: [{group: example.com, name: thing$ns, schema: v1.thing$ns.example.com, storage: {crd: {}}}]}}]
  measured:
    - [POST, /apis/apis.kcp.io/v1alpha2/apibindings,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: b$n},
        spec: {reference: {export: {name: e$n}}}}]
  then: [/apis/example.com/v1/thing$lasts, 'items']
- name: delete bindings of one group
  count: 1000
  given:
    - [POST, /apis/apis.kcp.io/v1alpha1/apiresourceschemas,
       {apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v1.thing$ns.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: thing$ns, singular: thing$n, kind: Thing$n, listKind: Thing$nList},
          versions: [{name: v1, served: true, storage: true, schema: {type: object}}]}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: e$n},
        spec: {resources: [{group: example.com, name: thing$ns, schema: v1.thing$ns.example.com, storage: {crd: {}}}]}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apibindings,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: b$n},
        spec: {reference: {export: {name: e$n}}}}]
  measured:
    - [DELETE, "/apis/apis.kcp.io/v1alpha2/apibindings/b$n", null]
  then: [/apis/apis.kcp.io/v1alpha2/apibindings/b$last, 'NotFound']
- name: delete a binding with objects
  count: 20000
  given:
    - [POST, /apis/apis.kcp.io/v1alpha1/apiresourceschemas,
       {apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v1.things.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: things, singular: thing, kind: Thing, listKind: ThingList},
          versions: [{name: v1, served: true, storage: true, schema: {type: object}}]}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: things},
        spec: {resources: [{group: example.com, name: things, schema: v1.things.example.com, storage: {crd: {}}}]}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apibindings,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: things},
        spec: {reference: {export: {name: things}}}}]
    - [POST, /apis/example.com/v1/things, {apiVersion: example.com/v1, kind: Thing, metadata: {name: t$n}}]
  measured:
    - [DELETE, "/apis/apis.kcp.io/v1alpha2/apibindings/things", null]
  then: [/apis/apis.kcp.io/v1alpha2/apibindings/things, 'NotFound']
- name: rewrite objects in a new storage version
  count: 10000
  given:
    - [POST, /apis/apis.kcp.io/v1alpha1/apiresourceschemas,
       {apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v1.things.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: things, singular: thing, kind: Thing, listKind: ThingList},
          versions: [{name: v1, served: true, storage: true, schema: {type: object}}]}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: things},
        spec: {resources: [{group: example.com, name: things, schema: v1.things.example.com, storage: {crd: {}}}]}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apibindings,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: things},
        spec: {reference: {export: {name: things}}}}]
    - [POST, /apis/example.com/v1/things, {apiVersion: example.com/v1, kind: Thing, metadata: {name: t$n}}]
    - [POST, /apis/apis.kcp.io/v1alpha1/apiresourceschemas,
       {apiVersion: apis.kcp.io/v1alpha1, kind: APIResourceSchema, metadata: {name: v2.things.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: things, singular: thing, kind: Thing, listKind: ThingList},
          versions: [{name: v2, served: true, storage: true, schema: {type: object}},
            {name: v1, served: true, storage: false, schema: {type: object}}], conversion: {strategy: None}}}]
    - [PATCH, "/apis/apis.kcp.io/v1alpha2/apiexports/things",
       {spec: {resources: [{group: example.com, name: things, schema: v2.things.example.com, storage: {crd: {}}}]}}]
  measured:
    - [PATCH, "/apis/example.com/v1/things/t$n",
       {metadata: {labels: {rewritten: "true"}}}]
  then: [/apis/apis.kcp.io/v1alpha2/apibindings/things, '"storageVersions":["v2"]']
- name: label claimed objects
  count: 20000
  given:
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: things},
        spec: {}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apibindings,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: things},
        spec: {reference: {export: {name: things}},
          permissionClaims: [{resource: configmaps, verbs: [get], state: Accepted, selector: {matchAll: true}}]}}]
    - [POST, /api/v1/namespaces/default/configmaps, {metadata: {name: c$n}}]
  measured:
    - [PATCH, "/apis/apis.kcp.io/v1alpha2/apiexports/things",
       {spec: {permissionClaims: [{resource: configmaps, verbs: [get]}]}}]
  then: [/api/v1/namespaces/default/configmaps/c$last, 'claimed.internal']
- name: change an export with claims that many bindings accept
  count: 600
  given:
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: things},
        spec: {}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apibindings,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIBinding, metadata: {name: b$n},
        spec: {reference: {export: {name: things}},
          permissionClaims: [{resource: configmaps, verbs: [get], state: Accepted, selector: {matchAll: true}}]}}]
  measured:
    - [PATCH, "/apis/apis.kcp.io/v1alpha2/apiexports/things",
       {spec: {permissionClaims: [{resource: configmaps, verbs: [get]}]}}]
  then: [/api/v1/namespaces/default/configmaps/kube-root-ca.crt, 'claimed.internal']
- name: create endpoint slices
  count: 2000
  given:
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: things},
        spec: {}}]
  measured:
    - [POST, /apis/apis.kcp.io/v1alpha1/apiexportendpointslices,
       {apiVersion: apis.kcp.io/v1alpha1, kind: APIExportEndpointSlice, metadata: {name: s$n},
        spec: {export: {name: things}}}]
  then: [/apis/apis.kcp.io/v1alpha1/apiexportendpointslices/s$last, 'PartitionValid']
- name: create PartitionSets
  count: 1000
  measured:
    - [POST, /apis/topology.kcp.io/v1alpha1/partitionsets,
       {apiVersion: topology.kcp.io/v1alpha1, kind: PartitionSet, metadata: {name: p$n}, spec: {dimensions: [name]}}]
  then: [/apis/topology.kcp.io/v1alpha1/partitionsets/p$last, 'PartitionsReady']
- name: create CachedResources
  count: 1000
  given:
    - [POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: thing$ns.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: thing$ns, singular: thing$n, kind: Thing$n, listKind: Thing$nList},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}]
  measured:
    - [POST, /apis/cache.kcp.io/v1alpha1/cachedresources,
       {apiVersion: cache.kcp.io/v1alpha1, kind: CachedResource, metadata: {name: c$n},
        spec: {group: example.com, version: v1, resource: thing$ns}}]
  then: [/apis/cache.kcp.io/v1alpha1/cachedresources/c$last, '"phase":"Ready"']
- name: create cached objects
  count: 20000
  given:
    - [POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: things.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: things, singular: thing, kind: Thing, listKind: ThingList},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}]
    - [POST, /apis/cache.kcp.io/v1alpha1/cachedresources,
       {apiVersion: cache.kcp.io/v1alpha1, kind: CachedResource, metadata: {name: things},
        spec: {group: example.com, version: v1, resource: things}}]
  measured:
    - [POST, /apis/example.com/v1/things, {apiVersion: example.com/v1, kind: Thing, metadata: {name: t$n}}]
  then: [/apis/cache.kcp.io/v1alpha1/cachedresources/things, '"phase":"Ready"']
- name: create slices of a CachedResource
  count: 1000
  given:
    - [POST, /apis/apiextensions.k8s.io/v1/customresourcedefinitions,
       {metadata: {name: things.example.com},
        spec: {group: example.com, scope: Cluster,
          names: {plural: things, singular: thing, kind: Thing, listKind: ThingList},
          versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}]
    - [POST, /apis/cache.kcp.io/v1alpha1/cachedresources,
       {apiVersion: cache.kcp.io/v1alpha1, kind: CachedResource, metadata: {name: things},
        spec: {group: example.com, version: v1, resource: things}}]
    - [POST, /apis/apis.kcp.io/v1alpha2/apiexports,
       {apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: things},
        spec: {}}]
  measured:
    - [POST, /apis/cache.kcp.io/v1alpha1/cachedresourceendpointslices,
       {apiVersion: cache.kcp.io/v1alpha1, kind: CachedResourceEndpointSlice, metadata: {name: s$n},
        spec: {cachedResource: {name: things}, export: {name: things}}}]
  then: [/apis/cache.kcp.io/v1alpha1/cachedresourceendpointslices/s$last, 'services/replication']
- name: create roles that one role aggregates
  count: 2000
  given:
    - [POST, /apis/rbac.authorization.k8s.io/v1/clusterroles,
       {metadata: {name: all}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: all}}]}}]
  measured:
    - [POST, /apis/rbac.authorization.k8s.io/v1/clusterroles,
       {metadata: {name: r$n, labels: {part: all}},
        rules: [{verbs: [get], apiGroups: [""], resources: [r$n]}]}]
  then: [/apis/rbac.authorization.k8s.io/v1/clusterroles/all, '"get"']
- name: create aggregated roles
  count: 2000
  given:
    - [POST, /apis/rbac.authorization.k8s.io/v1/clusterroles,
       {metadata: {name: r$n, labels: {part: p$n}},
        rules: [{verbs: [get], apiGroups: [""], resources: [r$n]}]}]
  measured:
    - [POST, /apis/rbac.authorization.k8s.io/v1/clusterroles,
       {metadata: {name: all$n}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: p$n}}]}}]
  then: [/apis/rbac.authorization.k8s.io/v1/clusterroles/all$last, '"get"']
- name: create objects under a quota
  count: 20000
  given:
    - [POST, /api/v1/namespaces/default/resourcequotas, {metadata: {name: maps}, spec: {hard: {configmaps: 1M}}}]
  measured:
    - [POST, /api/v1/namespaces/default/configmaps, {metadata: {name: c$n}}]
  then: [/api/v1/namespaces/default/resourcequotas/maps, 'used']
- name: create quotas
  count: 2000
  measured:
    - [POST, /api/v1/namespaces/default/resourcequotas, {metadata: {name: q$n}, spec: {hard: {configmaps: 1M}}}]
  then: [/api/v1/namespaces/default/resourcequotas/q$last, 'used']
- name: fill token Secrets
  count: 1000
  measured:
    - [POST, /api/v1/namespaces/default/secrets,
       {metadata: {name: s$n, annotations: {kubernetes.io/service-account.name: default}},
        type: kubernetes.io/service-account-token}]
  then: [/api/v1/namespaces/default/secrets/s$last, 'ca.crt']
- name: create Events
  count: 20000
  measured:
    - [POST, /api/v1/namespaces/default/events,
       {metadata: {name: e$n}, involvedObject: {kind: ConfigMap, namespace: default, name: c}}]
  then: [/api/v1/namespaces/default/events/e$last, 'uid']
- name: check admission policies
  count: 1000
  measured:
    - [POST, /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies,
       {metadata: {name: p$n},
        spec: {validations: [{expression: "object.metadata.name != 'c$n'"}],
          matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}}}]
  then: [/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/p$last, 'typeChecking']
