variables:
  held: {metadata: {finalizers: [example.com/hold]}}
cases:
  what each kind answers:
    - POST $secrets: {}
    - DELETE $secrets/a
    - POST $accounts: {}
    - DELETE $accounts/a
    - POST $roles: {}
    - DELETE $roles/a
    - POST $leases: {}
    - DELETE $leases/a
  a finalizer holds a built-in:
    - POST $cm: $held
    - DELETE $cm/a
    - DELETE $cm/a
    - POST $cm: {}
    - MERGE $cm/a: {data: {k: v}}
    - MERGE $cm/a: {metadata: {finalizers: null}}
    - GET $cm/a
  a finalizer holds a custom object:
    - POST $things: $held
    - DELETE $things/a
    - EDIT $things/a: {metadata: {finalizers: []}, spec: {k: v}}
    - GET $things/a
  no finalizer is added during deletion:
    - POST $cm: $held
    - DELETE $cm/a
    - MERGE $cm/a: {metadata: {finalizers: [example.com/hold, example.com/more]}}
  deletion cannot be undone:
    - POST $things: $held
    - DELETE $things/a
    - MERGE $things/a: {metadata: {deletionTimestamp: null, deletionGracePeriodSeconds: null}}
    - MERGE $things/a: {metadata: {deletionTimestamp: "2001-01-01T00:00:00Z"}}
    - MERGE $things/a: {metadata: {deletionGracePeriodSeconds: 9}}
  apply takes the last finalizer: [APPLY $things/a: $held, DELETE $things/a, APPLY $things/a: {}, GET $things/a]
  preconditions:
    - POST $cm: {}
    - DELETE $cm/a: {preconditions: {uid: other}}
    - DELETE $cm/a: {preconditions: {resourceVersion: "1"}}
    - DELETE $cm/a: {preconditions: {uid: ""}}
    - DELETE $cm/a: {preconditions: {uid: $1.metadata.uid, resourceVersion: $1.metadata.resourceVersion}}
  preconditions of a custom object: [POST $things: {}, DELETE $things/a: {preconditions: {uid: other}}]
  preconditions in the query: [POST $cm: {}, "DELETE $cm/a?uid=other", "DELETE $cm/a?resourceVersion=1", GET $cm/a]
  dry run:
    - POST $cm: {}
    - DELETE $cm/a?dryRun=All
    - DELETE $cm/a: {dryRun: [All]}
    - DELETE $cm/a: {dryRun: [All], propagationPolicy: Foreground}
    - GET $cm/a
  dry run with a finalizer:
    - POST $things: $held
    - DELETE $things/a?dryRun=All
    - DELETE $things/a
    - MERGE $things/a?dryRun=All: {metadata: {finalizers: null}}
    - GET $things/a
  a body hides the query: [POST $cm: {}, "DELETE $cm/a?dryRun=All": {gracePeriodSeconds: 0}, GET $cm/a]
  bad options:
    - POST $cm: {}
    - DELETE $cm/a?propagationPolicy=Sideways
    - DELETE $cm/a: {propagationPolicy: Orphan, orphanDependents: true}
    - DELETE $cm/a: {dryRun: [Some]}
    - {DELETE $cm/a: "{}", type: text/plain}
  unreadable options:
    - POST $cm: {}
    - DELETE $cm/a?gracePeriodSeconds=soon:
      differs: wording
      says: "\"soon\""
    - DELETE $cm/a: "{"
      differs: server-errors
      code: 400
    - DELETE $cm/a: {gracePeriodSeconds: soon}
      differs: server-errors
      code: 400
    - DELETE $cm/a: {kind: ConfigMap, apiVersion: v1}
      differs: server-errors
      code: 400
  options under any version:
    - POST $things: {}
    - DELETE $things/a: {kind: DeleteOptions, apiVersion: v1, dryRun: [All]}
    - DELETE $things/a: {kind: DeleteOptions, apiVersion: meta.k8s.io/v1, dryRun: [All]}
    - DELETE $things/a: {kind: DeleteOptions, apiVersion: example.com/v1, unknown: 1}
  a grace period means nothing here:
    - POST $cm: {}
    - DELETE $cm/a?gracePeriodSeconds=30
    - POST $cm: $held
    - DELETE $cm/a: {gracePeriodSeconds: 30}
  orphanDependents false is accepted: [POST $cm: $held, DELETE $cm/a: {orphanDependents: false}]
  a collection:
    - POST $secrets: {}
    - POST $secrets: {name: b, metadata: {labels: {k: v}}}
    - POST $secrets: {name: c, metadata: {finalizers: [example.com/hold]}}
    - DELETE $secrets?labelSelector=k
    - DELETE $secrets?dryRun=All
    - DELETE $secrets
    - GET $secrets
  a collection of custom objects:
    - POST $things: {}
    - POST $things: {name: b}
    - DELETE $things?fieldSelector=metadata.name=b
    - DELETE $things
    - DELETE $things
  a collection with a limit:
    - POST $secrets: {}
    - POST $secrets: {name: b}
    - DELETE $secrets?limit=1
    - GET $secrets
  a collection with bad options:
    - POST $secrets: {}
    - DELETE $secrets?fieldSelector=a=b
    - DELETE $secrets?propagationPolicy=Sideways
    - DELETE $secrets: {preconditions: {uid: other}}
    - DELETE $secrets?resourceVersionMatch=Exact
  a delete as a table or as metadata:
    - POST $cm: {}
    - {"DELETE $cm/a?dryRun=All": null, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
    - {DELETE $cm/a: null, accept: "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io"}
  a second delete changes the policy:
    - POST $things: $held
    - DELETE $things/a
    - DELETE $things/a?propagationPolicy=Orphan&dryRun=All
  a collection as a table: [POST $secrets: {}, {DELETE $secrets: null, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}]
  a cluster-scoped collection: [POST $rbac/clusterroles: {metadata: {labels: {case: $id}}}, "DELETE $rbac/clusterroles?labelSelector=case=$id"]
  a collection of service accounts: [POST $accounts: {}, "DELETE $accounts?fieldSelector=metadata.name=a"]
  status during deletion:
    - POST $things: $held
    - DELETE $things/a
    - MERGE $things/a/status: {metadata: {finalizers: null}, status: {k: v}}
    - GET $things/a
  options as YAML: [POST $cm: {}, {DELETE $cm/a: "dryRun: [All]", type: application/yaml}, GET $cm/a]
