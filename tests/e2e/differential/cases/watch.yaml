variables:
  since: resourceVersion=$1.metadata.resourceVersion
cases:
  changes since a version:
    - POST $secrets: {}
    - MERGE $secrets/a: {stringData: {k: v}}
    - POST $secrets: {name: b}
    - DELETE $secrets/a
    - WATCH $secrets?$since: 3
  changes as they come:
    - POST $things: {}
    - WATCH $things?$since: 0
    - MERGE $things/a: {spec: {k: v}}
    - EVENTS: 1
    - MERGE $things/a/status: {status: {k: v}}
    - DELETE $things/a
    - EVENTS: 2
  version 0 starts with what exists:
    - POST $secrets: {}
    - WATCH $secrets?resourceVersion=0: 1
    - DELETE $secrets/a
    - EVENTS: 1
  no event for no change or a dry run:
    - POST $secrets: {}
    - MERGE $secrets/a: {}
    - DELETE $secrets/a?dryRun=All
    - POST $secrets: {name: b}
    - WATCH $secrets?$since: 1
  entering and leaving a label selector:
    - POST $things: {}
    - MERGE $things/a: {metadata: {labels: {k: v}}}
    - MERGE $things/a: {spec: {k: v}}
    - MERGE $things/a: {metadata: {labels: null}}
    - WATCH $things?labelSelector=k&$since: 3
  one name:
    - POST $secrets: {}
    - POST $secrets: {name: b}
    - DELETE $secrets/a
    - WATCH $secrets?fieldSelector=metadata.name=a&$since: 1
    - WATCH /api/v1/watch/namespaces/$ns/secrets/a?$since: 1
    - WATCH /api/v1/watch/namespaces/$ns/secrets?$since: 2
  a field selector:
    - POST $secrets: {}
    - POST $secrets: {name: b}
    - POST $secrets: {name: c, type: mine}
    - WATCH /api/v1/secrets?fieldSelector=type=mine,metadata.namespace=$ns&$since: 1
  watch on one object is a get: [POST $secrets: {}, "GET $secrets/a?watch=true"]
  the last finalizer:
    - POST $things: {metadata: {finalizers: [example.com/hold]}}
    - DELETE $things/a
    - MERGE $things/a: {metadata: {finalizers: null}, spec: {k: v}}
    - WATCH $things?$since: 2
  a timeout ends it: [POST $secrets: {}, "WATCH $secrets?timeoutSeconds=1&$since"]
  as a table:
    - POST $secrets: {}
    - POST $secrets: {name: b}
    - DELETE $secrets/a
    - {"WATCH $secrets?$since": 2, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
  custom objects as a table:
    - POST $things: {}
    - POST $things: {name: b}
    - DELETE $things/a
    - {"WATCH $things?$since": 2, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
  as metadata:
    - POST $things: {}
    - DELETE $things/a
    - {"WATCH $things?$since": 1, accept: "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io"}
  bad options:
    - GET $secrets?watch=true&sendInitialEvents=true
    - GET $secrets?watch=true&resourceVersion=1&resourceVersionMatch=Exact
    - GET $secrets?watch=true&resourceVersion=1&resourceVersionMatch=NotOlderThan
    - GET $secrets?watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&continue=x
    - GET $secrets?watch=true&fieldSelector=a=b
    - GET /api/v1/watch/namespaces/$ns/secrets/a?fieldSelector=metadata.name=b&timeoutSeconds=1
  a version that is no number:
    - GET $secrets?watch=true&resourceVersion=x:
      differs: server-errors
      code: 400
  not as YAML:
    - {"GET $secrets?watch=true&timeoutSeconds=1&resourceVersion=0": null, accept: application/yaml, differs: media-types, in: ["body.message"]}
  events of both APIs:
    - POST $events: &event {involvedObject: {namespace: $ns}, message: hello}
    - MERGE $events/a: {count: 2}
    - WATCH $newEvents?$since: 1
  the end of a CRD ends it:
    - DEFINE: $any
    - POST $widgets: {}
    - WATCH $widgets?resourceVersion=$2.metadata.resourceVersion: 0
    - {DELETE $crd: null, quiet: true}
    - EVENTS
  a changed CRD ends it:
    - DEFINE: $any
    - POST $widgets: {}
    - WATCH $widgets?resourceVersion=$2.metadata.resourceVersion: 0
    - {REDEFINE: {type: object}, quiet: true}
    - EVENTS
  a collection's deletes: [POST $things: {}, POST $things: {name: b}, DELETE $things, "WATCH $things?fieldSelector=metadata.name=b&$since": 2]
  without initial events:
    - POST $secrets: {}
    - POST $secrets: {name: b}
    - WATCH $secrets?sendInitialEvents=false&resourceVersionMatch=NotOlderThan&$since: 1
  whole objects in a table:
    - POST $secrets: {}
    - POST $secrets: {name: b}
    - {"WATCH $secrets?includeObject=Object&$since": 1, accept: "application/json;as=Table;v=v1;g=meta.k8s.io"}
  a custom kind by the old path: ["GET /apis/example.com/v1/watch/namespaces/$ns/things?timeoutSeconds=1&resourceVersion=0"]
