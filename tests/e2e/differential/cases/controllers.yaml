variables:
  owner: {apiVersion: v1, kind: Secret, name: a, uid: $1.metadata.uid}
  blocking: {apiVersion: v1, kind: Secret, name: a, uid: $1.metadata.uid, blockOwnerDeletion: true}
  owned: {metadata: {ownerReferences: [$owner]}}
  gone: $namespaces/$id-b
cases:
  background deletion:
    - POST $secrets: {}
    - POST $cm: $owned
    - POST $leases: {metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: a, uid: $2.metadata.uid}]}}
    - DELETE $secrets/a
    - {GET $leases/a: null, until: 404}
    - GET $cm/a
  # Of one kind, or the reference's collector may hear of the deletion before it hears of the dependent.
  foreground deletion waits for blocking dependents:
    - POST $secrets: {}
    - POST $secrets: {name: b, metadata: {ownerReferences: [$blocking], finalizers: [a.io/a]}}
    - DELETE $secrets/a?propagationPolicy=Foreground
    - {GET $secrets/b: null, until: {metadata: {deletionGracePeriodSeconds: 0}}}
    - GET $secrets/a
    - MERGE $secrets/b: {metadata: {finalizers: null}}
    - {GET $secrets/a: null, until: 404}
  foreground deletion does not wait for others:
    - POST $secrets: {}
    - POST $cm: {metadata: {ownerReferences: [$owner], finalizers: [a.io/a]}}
    - DELETE $secrets/a: {propagationPolicy: Foreground}
    - {GET $secrets/a: null, until: 404}
    - {GET $cm/a: null, until: {metadata: {deletionGracePeriodSeconds: 0}}}
  orphans stay:
    - POST $secrets: {}
    - POST $secrets: {name: b, metadata: {ownerReferences: [$owner]}}
    - DELETE $secrets/a: {orphanDependents: true}
    - {GET $secrets/a: null, until: 404}
    - GET $secrets/b
  a finalizer chooses the policy:
    - POST $secrets: {metadata: {finalizers: [orphan]}}
    - DELETE $secrets/a
    - {GET $secrets/a: null, until: 404}
    - POST $secrets: {metadata: {finalizers: [orphan]}}
    - DELETE $secrets/a?propagationPolicy=Background
  a second owner keeps it:
    - POST $secrets: {}
    - POST $secrets: {name: b}
    - POST $cm: {metadata: {ownerReferences: [$owner, {apiVersion: v1, kind: Secret, name: b, uid: $2.metadata.uid}]}}
    - DELETE $secrets/a
    - WATCH $cm?fieldSelector=metadata.name=a&resourceVersion=$3.metadata.resourceVersion: 1
  an owner that never was:
    - POST $cm: {metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: a, uid: $id}]}}
    - {GET $cm/a: null, until: 404}
  a cluster-scoped owner:
    - POST $rbac/clusterroles: {}
    - POST $cm: {metadata: {ownerReferences: [{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, name: $id, uid: $1.metadata.uid}]}}
    - DELETE $rbac/clusterroles/$id
    - {GET $cm/a: null, until: 404}
  a custom dependent: [POST $secrets: {}, POST $things: $owned, DELETE $secrets/a, {GET $things/a: null, until: 404}]
  a new namespace's objects:
    - {GET $accounts/default: null, until: 200}
    - {GET $cm/kube-root-ca.crt: null, until: 200, pick: metadata name}
    - {DELETE $accounts/default: null, quiet: true}
    - {GET $accounts/default: null, until: 200}
  namespace deletion:
    - POST $namespaces: {name: $id-b}
    - POST $gone/secrets: {}
    - DELETE $gone?dryRun=All
    - DELETE $gone: {preconditions: {uid: other}}
    - DELETE $gone
    - {GET $gone: null, until: 404}
    - GET $gone/secrets
  a namespace waits for its content:
    - POST $namespaces: {name: $id-b}
    - POST $gone/secrets: {metadata: {finalizers: [a.io/a]}}
    - DELETE $gone
    - {GET $gone: null, until: {status: {conditions: [{type: NamespaceContentRemaining, status: "True"}]}}}
    - DELETE $gone
    - POST $gone/secrets: {name: b}
    - APPLY $gone/secrets/b: {}
    - MERGE $gone/secrets/a: {metadata: {finalizers: null}}
    - {GET $gone: null, until: 404}
  a namespace waits for its own finalizers:
    - POST $namespaces: {name: $id-b, spec: {finalizers: [a.io/a]}}
    - DELETE $gone
    - {GET $gone: null, until: {status: {conditions: [{type: NamespaceContentRemaining}]}}, quiet: true}
    - {PUT $gone/finalize: {spec: {}, status: {phase: Terminating}}, quiet: true}
    - {GET $gone: null, until: 404}
  quota of a built-in:
    - POST $quotas: {spec: {hard: {secrets: "0"}}}
    - {GET $quotas/a: null, until: {status: {used: {secrets: "0"}}}}
    # The reference never counts an object that it admits before it has heard of the status. A refusal shows that it has.
    - {"POST $secrets?dryRun=All": {}, until: 403, quiet: true}
    - {MERGE $quotas/a: {spec: {hard: {secrets: "1"}}}, quiet: true}
    - {POST $secrets: {}, until: 201}
    - {GET $quotas/a: null, until: {status: {used: {secrets: "1"}}}, pick: status}
    - {"POST $secrets?dryRun=All": {name: b}, until: 403}
    - APPLY $secrets/b: {}
    - MERGE $secrets/a: {stringData: {k: v}}
    - {TABLE $quotas/a: null, pick: rows 0 cells}
    - DELETE $secrets/a
    - {POST $secrets: {name: b}, until: 201}
  quota by count:
    - POST $quotas: {spec: {hard: {count/things.example.com: "0", count/leases.coordination.k8s.io: "0"}}}
    - {GET $quotas/a: null, until: {status: {used: {count/things.example.com: "0"}}}, pick: status}
    - {"POST $things?dryRun=All": {}, until: 403}
    - POST $leases: {}
  quota below what is used:
    - POST $secrets: {}
    - POST $secrets: {name: b}
    # If the reference hears of these after the quota, only a deletion makes it count again.
    - {POST $secrets: {name: c}, quiet: true}
    - {DELETE $secrets/c: null, quiet: true}
    - POST $quotas: {spec: {hard: {count/secrets: "1", secrets: "2"}}}
    - {GET $quotas/a: null, until: {status: {used: {secrets: "2"}}}, pick: status}
    - {"POST $secrets?dryRun=All": {name: c}, until: {code: 403}}
    - DELETE $quotas/a
  roles are aggregated:
    - POST $rbac/clusterroles: {name: $id-b, metadata: {labels: {into: $id}}, rules: [&b {apiGroups: [a.io], resources: [bs], verbs: [get]}]}
    - POST $rbac/clusterroles: {name: $id-a, metadata: {labels: {into: $id}}, rules: [{nonResourceURLs: [/a], verbs: [get]}, *b]}
    - POST $rbac/clusterroles: {aggregationRule: {clusterRoleSelectors: [{matchLabels: {into: $id}}]}}
    - {GET $rbac/clusterroles/$id: null, until: {rules: [*b, {nonResourceURLs: [/a]}]}, differs: system-writes, in: ["body.metadata.managedFields[0].operation"]}
  a token secret is filled:
    - POST $accounts: {}
    - POST $secrets: {type: kubernetes.io/service-account-token, metadata: {annotations: {kubernetes.io/service-account.name: a}}}
    - {GET $secrets/a: null, until: {metadata: {annotations: {kubernetes.io/service-account.uid: $1.metadata.uid}}}, pick: data namespace}
    - {DELETE $accounts/a: null, quiet: true}
    - {GET $secrets/a: null, until: 404}
  owners in a circle:
    - POST $secrets: {}
    - POST $secrets: {name: b, metadata: {ownerReferences: [$blocking]}}
    - MERGE $secrets/a: {metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: b, uid: $2.metadata.uid}]}}
    - DELETE $secrets/a?propagationPolicy=Foreground
    - {GET $secrets/a: null, until: 404}
    - {GET $secrets/b: null, until: 404}
