cases:
  create, get, update and delete:
    - POST $cm: {data: {k: v}}
    - GET $cm/a
    - EDIT $cm/a: {data: {k: w}}
    - DELETE $cm/a
    - GET $cm/a
  the same for a custom kind:
    - POST $things: {spec: {k: v}}
    - GET $things/a
    - EDIT $things/a: {spec: {k: w}}
    - GET $things
    - DELETE $things/a
    - GET $things/a
    - GET $things
  a name is taken once: [POST $cm: {}, POST $cm: {}, POST $things: {}, POST $things: {}]
  a missing object:
    - PUT $cm/a: {}
    - MERGE $cm/a: {}
    - JSONPATCH $cm/a: []
    - STRATEGIC $cm/a: {}
    - DELETE $cm/a
    - PUT $things/a: {}
    - PUT $things/a/status: {}
    - APPLY $things/a/status: {}
    - DELETE $things/a
  a missing namespace:
    - POST $namespaces/nowhere/configmaps: {}
    - APPLY $namespaces/nowhere/configmaps/a: {}
    - GET $namespaces/nowhere/configmaps
    - GET $namespaces/nowhere/configmaps/a
    - DELETE $namespaces/nowhere/configmaps
    - DELETE $namespaces/nowhere/configmaps/a
    - POST /apis/example.com/v1/namespaces/nowhere/things: {}
  an update in a missing namespace:
    - PUT $namespaces/nowhere/configmaps/a: {}
    - MERGE $namespaces/nowhere/configmaps/a: {}
  generated names:
    - POST $cm: {metadata: {generateName: x-}}
    - POST $things: {metadata: {generateName: $(x*70)}}
    - POST $cm: {metadata: {generateName: x-, name: given}}
  no name: [POST $cm: {name: ""}, POST $things: {name: ""}]
  bad names:
    - POST $cm: {name: Upper}
    - POST $cm: {name: a/b}
    - POST $cm: {name: ..}
    - POST $cm: {name: $(x*254)}
    - POST $things: {name: under_score}
    - POST $roles: {name: "a%b"}
    - POST $roles: {name: "Any: thing"}
    - "GET $roles/Any: thing"
  bad names in the URL: [GET $cm/a%25b, GET $cm/Upper, DELETE $cm/a%25b, GET $namespaces/a%25b/configmaps]
  the body names another object:
    - POST $cm: {}
    - PUT $cm/a: {name: b}
    - PUT $cm/a: {name: ""}
    - MERGE $cm/a: {metadata: {name: b}}
    - APPLY $cm/a: {name: b}
    - APPLY $cm/c: {name: b}
    - APPLY $cm/c: {name: ""}
  the body names another namespace:
    - POST $cm: {metadata: {namespace: other}}
    - POST $cm: {metadata: {namespace: $ns}}
    - PUT $cm/a: {metadata: {namespace: other}}
    - MERGE $cm/a: {metadata: {namespace: other}}
    - APPLY $cm/a: {metadata: {namespace: other}}
    - MERGE $cm/a: {metadata: {namespace: null}}
  a cluster-scoped object loses its namespace: [POST $rbac/clusterroles: {metadata: {namespace: default}}]
  system fields are not taken on create:
    - POST $cm: &system {metadata: {uid: mine, creationTimestamp: "2001-01-01T00:00:00Z", deletionTimestamp: "2001-01-01T00:00:00Z", deletionGracePeriodSeconds: 5, selfLink: /x, generation: 7}}
    - POST $things: *system
  a version on create:
    - POST $cm: {metadata: {resourceVersion: "5"}}
    - POST $things: {metadata: {resourceVersion: "5"}}
    - POST $cm: {metadata: {resourceVersion: "0"}}
  a version on a create by update:
    - PUT $leases/a: {metadata: {resourceVersion: "5"}}
    - APPLY $cm/a: {metadata: {resourceVersion: "5"}}
  a UID on a create by update:
    - APPLY $cm/a: {metadata: {uid: mine}}
    - PUT $leases/a: {metadata: {uid: mine}}
      differs: wording
  system fields on update:
    - POST $things: {}
    - EDIT $things/a: {metadata: {creationTimestamp: "2001-01-01T00:00:00Z", generation: 9, selfLink: /x}}
    - EDIT $things/a: {metadata: {deletionTimestamp: "2001-01-01T00:00:00Z"}}
    - EDIT $things/a: {metadata: {deletionGracePeriodSeconds: 3}}
    - EDIT $things/a: {metadata: {uid: null, creationTimestamp: null}}
  a patch cannot change the UID:
    - POST $cm: {}
    - MERGE $cm/a: {metadata: {uid: other}}
    - APPLY $cm/a: {metadata: {uid: other}}
  an update with another UID:
    - POST $cm: {}
    - PUT $cm/a: {metadata: {uid: other}}
      differs: wording
      says: "Precondition failed: UID in precondition: other"
  a stale version:
    - POST $cm: {}
    - MERGE $cm/a: {data: {k: v}}
    - PUT $cm/a: &stale {metadata: {resourceVersion: $1.metadata.resourceVersion}}
    - MERGE $cm/a: *stale
    - STRATEGIC $cm/a: *stale
    - APPLY $cm/a: *stale
    - PUT $cm/a: {metadata: {resourceVersion: $2.metadata.resourceVersion}}
  a version that is no number:
    - POST $cm: {}
    - PUT $cm/a: {metadata: {resourceVersion: x}}
      differs: server-errors
      code: 409
    - MERGE $cm/a: {metadata: {resourceVersion: x}}
      differs: server-errors
      code: 409
  an update without a version:
    - POST $cm: {}
    - PUT $cm/a: {data: {k: v}}
    - POST $things: {}
    - PUT $things/a: {spec: {k: v}}
    - MERGE $things/a: {metadata: {resourceVersion: null}, spec: {k: v}}
  an update that changes nothing keeps the version:
    - POST $things: {spec: {k: v}}
    - EDIT $things/a: {}
    - MERGE $things/a?fieldManager=other: {spec: {k: v}}
    - POST $cm: {data: {k: v}}
    - PUT $cm/a: {data: {k: v}}
  generation follows all but metadata and status:
    - POST $things: {spec: {k: v}, status: {k: v}}
    - MERGE $things/a: {metadata: {labels: {k: v}}}
    - MERGE $things/a: {spec: {k: w}, status: {k: w}}
    - MERGE $things/a/status: {metadata: {labels: {k: w}}, spec: {k: x}, status: {k: x}}
    - EDIT $things/a/status: {status: null}
    - GET $things/a/status
  labels and annotations are checked:
    - POST $cm: {metadata: {labels: {"a b": "c d", x/y/z: $(v*64)}, annotations: {"a b": ok}}}
    - POST $things: {metadata: {labels: {"a b": "c d"}, annotations: {"": ok}}}
    - POST $cm: {metadata: {annotations: {k: $(v*262144)}}}
  owner references are checked:
    - POST $cm: {metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: s, uid: ""}]}}
  duplicate owners are dropped:
    - POST $secrets: {}
    - POST $cm: {metadata: {ownerReferences: [&owner {apiVersion: v1, kind: Secret, name: a, uid: $1.metadata.uid}, *owner]}}
  finalizer names:
    - POST $cm: {metadata: {finalizers: [plain]}}
    - POST $cm: {metadata: {finalizers: ["a b/c"]}}
    - POST $cm: {metadata: {finalizers: [orphan, foregroundDeletion]}}
    - POST $things: {metadata: {finalizers: [plain]}}
  dry run of a create:
    - POST $cm?dryRun=All: {}
    - APPLY $things/a?dryRun=All: {spec: {k: v}}
    - GET $cm/a
    - POST $cm: {}
    - POST $cm?dryRun=All: {}
  dry run of an update:
    - POST $things: {spec: {k: v}}
    - MERGE $things/a?dryRun=All: {spec: {k: w}}
    - APPLY $things/a?dryRun=All: {spec: {l: w}}
    - MERGE $things/a/status?dryRun=All: {status: {k: w}}
    - GET $things/a
  bad write options:
    - POST $cm?dryRun=Some: {}
    - POST $cm?dryRun=: {}
    - POST $cm?fieldValidation=strict: {}
    - POST $cm?fieldManager=$(m*129): {}
    - POST $cm?fieldManager=a%0Ab: {}
    - PUT $cm/a?dryRun=Some: {}
    - MERGE $cm/a?force=true: {}
    - APPLY $cm/a?fieldManager=: {}
  the manager comes from the user agent:
    - {POST $cm: {data: {k: v}}, headers: {user-agent: tool/1.0 (linux)}}
    - {MERGE $cm/a: {data: {l: v}}, headers: {user-agent: /1.0}}
  wrong methods:
    - PUT $cm: {}
    - MERGE $cm: {}
    - POST $cm/a: {}
    - POST /api/v1/configmaps: {}
    - DELETE /api/v1/configmaps
    - DELETE $namespaces
    - GET $authn/tokenreviews
    - DELETE $namespaces/$ns/status
    - GET $namespaces/$ns/finalize
  other methods: [OPTIONS $cm, HEAD $cm, HEAD $cm/a, HEAD $things, HEAD $things/a]
  wrong methods for a custom kind:
    - POST $things: {}
    - PUT $things: {}
      differs: wrong-requests
      code: 405
    - MERGE $things: {}
      differs: wrong-requests
      code: 405
    - POST $things/a: {}
      differs: wrong-requests
      code: 405
    - DELETE $things/a/status:
      differs: wrong-requests
      in: ["body.message", "body.details"]
    - POST $things/a/status: {}
      differs: wrong-requests
      in: ["body.message", "body.details"]
    - DELETE $things/a/scale:
      differs: wrong-requests
      in: ["body.message", "body.details"]
    - OPTIONS $things:
      differs: wrong-requests
      in: ["body.message", "body.details"]
  a custom kind outside its scope:
    - POST /apis/example.com/v1/things: {}
      differs: wrong-requests
      code: 405
    - GET /apis/example.com/v1/things/a:
      differs: wrong-requests
      in: ["body", "content-type"]
    - DELETE /apis/example.com/v1/things?labelSelector=none:
      differs: wrong-requests
      code: 405
  wrong URLs:
    - GET /api/v1/nothings
    - GET $core/nothings/a
    - GET $cm/a/status
    - GET /api/v1/configmaps/a
    - GET $rbac/namespaces/$ns/clusterroles
    - GET /api/v2
    - GET /apis/rbac.authorization.k8s.io/v9/roles
  URLs of no group:
    - GET /apis/nothing.example.com/v1/things:
      differs: wrong-requests
      in: ["body", "content-type"]
    - GET /apis/example.com/v9/things:
      differs: wrong-requests
      in: ["body", "content-type"]
    - GET /apis/example.com/v1/nothings:
      differs: wrong-requests
      in: ["body", "content-type"]
    - GET /nothing:
      differs: wrong-requests
      in: ["body", "content-type"]
  an unknown subresource of a custom kind: [POST $things: {}, GET $things/a/nothing]
  a trailing slash: [POST $secrets/: {name: a}, GET $secrets/, GET $secrets/a/]
  a bad token: [{GET $cm: null, as: nobody}]
  metadata that is no object: [POST $cm: {metadata: 1}, POST $things: {metadata: []}, POST $things: {metadata: null}]
  a generated name that cannot be valid: [POST $cm: {metadata: {generateName: A_}}, "POST $cm?dryRun=All": {metadata: {generateName: a.}}]
  generateName on a create by update: [PUT $leases/a: {metadata: {generateName: x-}}, APPLY $cm/a: {metadata: {generateName: x-}}]
  a negative generation: [POST $cm: {metadata: {generation: -1}}, POST $cm: {metadata: {generation: 3}}, MERGE $cm/a: {metadata: {generation: 1}}]
  a create with owners of its fields:
    - POST $cm: {data: {k: v, l: v}, metadata: {managedFields: [{manager: one, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {"f:data": {"f:k": {}}}}]}}
  two controllers:
    - POST $cm?dryRun=All: {metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: a, uid: a, controller: true}, {apiVersion: v1, kind: Event, name: b, uid: b, controller: true}]}}
  a stale version on a subresource:
    - POST $things: {spec: {replicas: 1}}
    - MERGE $things/a: {spec: {k: v}}
    - PUT $things/a/status: {metadata: {resourceVersion: $1.metadata.resourceVersion}}
    - MERGE $things/a/scale: {metadata: {resourceVersion: $1.metadata.resourceVersion}, spec: {replicas: 2}}
    - PUT $things/a/status: {}
    - PUT $things/a/scale: {name: b, spec: {replicas: 2}}
  a short timeout:
    - "GET $secrets?timeout=1m30.5s"
    - "GET $secrets?timeout=0"
    - GET $secrets?timeout=5:
      differs: wording
      says: "invalid timeout specified"
