variables:
  a: {name: a, metadata: {labels: {tier: web, size: "1"}}}
  b: {name: b, metadata: {labels: {tier: db, size: "5"}}}
cases:
  empty: [GET $secrets, GET $things, GET $leases]
  in the order of names: [POST $secrets: {name: b}, POST $secrets: {name: a.b}, POST $secrets: {name: a-b}, POST $secrets: {}, GET $secrets]
  across namespaces:
    - POST $secrets: {metadata: {labels: {case: $id}}}
    - POST $namespaces/default/secrets: {name: $id, metadata: {labels: {case: $id}}}
    - GET /api/v1/secrets?labelSelector=case=$id
    - GET /api/v1/secrets?fieldSelector=metadata.namespace=$ns
    - GET /api/v1/secrets?fieldSelector=metadata.name=$id
  label selectors:
    - POST $secrets: $a
    - POST $secrets: $b
    - POST $secrets: {name: c}
    - GET $secrets?labelSelector=tier=web
    - GET $secrets?labelSelector=tier==web,size
    - GET $secrets?labelSelector=tier!=web
    - GET $secrets?labelSelector=!tier
    - GET $secrets?labelSelector=tier in (web, db)
    - GET $secrets?labelSelector=tier notin (web)
    - GET $secrets?labelSelector=size%3E2
    - GET $secrets?labelSelector=size%3C2
    - GET $secrets?labelSelector=tier=
    - GET $secrets?labelSelector=tier in ()
  bad label selectors:
    - GET $secrets?labelSelector=a b:
      differs: wording
    - GET $secrets?labelSelector==b:
      differs: wording
    - GET $secrets?labelSelector=a in b:
      differs: wording
    - GET $secrets?labelSelector=a in (b:
      differs: wording
    - GET $secrets?labelSelector=a,:
      differs: wording
    - GET $secrets?labelSelector=a%3Eb:
      differs: wording
    - GET $secrets?labelSelector=a=-b:
      differs: wording
    - GET $secrets?labelSelector=a/b/c:
      differs: wording
  field selectors:
    - POST $things: $a
    - POST $things: $b
    - GET $things?fieldSelector=metadata.name=a
    - GET $things?fieldSelector=metadata.name!=a
    - GET $things?fieldSelector=metadata.name==a,metadata.name=b
    - GET $things?fieldSelector=metadata.namespace=other
    - GET $things?fieldSelector=metadata.name=
    - GET $things?fieldSelector=,
  bad field selectors:
    - GET $cm?fieldSelector=data.a=b
    - GET $things?fieldSelector=spec.a=b
    - GET $secrets?fieldSelector=a=b
    - GET $secrets?fieldSelector=a
    - GET $secrets?fieldSelector=type=a=b
    - GET $secrets?fieldSelector=type=a%5Cb
    - GET $namespaces?fieldSelector=metadata.namespace=a
  pages:
    - POST $secrets: $a
    - POST $secrets: $b
    - POST $secrets: {name: c}
    - GET $secrets?limit=1
    - GET $secrets?limit=1&continue=$4.metadata.continue
    - GET $secrets?limit=1&continue=$5.metadata.continue
    - GET $secrets?continue=$4.metadata.continue
    - GET $secrets?limit=3
    - GET $secrets?limit=-1
  pages are of one moment:
    - POST $things: $a
    - POST $things: $b
    - GET $things?limit=1
    - DELETE $things/b
    - POST $things: {name: c}
    - GET $things?limit=5&continue=$3.metadata.continue
  pages with a selector:
    - POST $secrets: $a
    - POST $secrets: $b
    - POST $secrets: {name: c}
    - GET $secrets?limit=1&labelSelector=tier
    - GET $secrets?limit=1&labelSelector=tier&continue=$4.metadata.continue
  pages of a table:
    - POST $secrets: $a
    - POST $secrets: $b
    - TABLE $secrets?limit=1
    - TABLE $secrets?limit=1&continue=$3.metadata.continue
  a bad continue token:
    - GET $secrets?continue=nonsense:
      differs: wording
      says: "invalid continue token"
  continue with a version:
    - POST $secrets: $a
    - POST $secrets: $b
    - GET $secrets?limit=1
    - GET $secrets?continue=$3.metadata.continue&resourceVersion=$3.metadata.resourceVersion
    - GET $secrets?continue=$3.metadata.continue&resourceVersion=0
    - GET $secrets?continue=$3.metadata.continue&resourceVersion=0&resourceVersionMatch=NotOlderThan
  version 0 ignores the limit:
    - POST $secrets: $a
    - POST $secrets: $b
    - {"GET $secrets?limit=1&resourceVersion=0": null, until: {items: [{metadata: {name: b}}]}}
  at an exact version:
    - POST $secrets: $a
    - POST $secrets: $b
    - DELETE $secrets/a
    - GET $secrets?resourceVersionMatch=Exact&resourceVersion=$1.metadata.resourceVersion
    - GET $secrets?resourceVersionMatch=Exact&resourceVersion=$2.metadata.resourceVersion
    - GET $secrets?limit=5&resourceVersion=$1.metadata.resourceVersion
  not older than a version:
    - POST $secrets: $a
    - POST $secrets: $b
    - GET $secrets?resourceVersionMatch=NotOlderThan&resourceVersion=$2.metadata.resourceVersion
    - GET $secrets?resourceVersion=$2.metadata.resourceVersion
    - GET $secrets/b?resourceVersion=$2.metadata.resourceVersion
    - GET $secrets/b?resourceVersion=0
  a list from the future: ["GET $secrets?resourceVersion=99999999999999"]
  a get from the future: ["GET $secrets/a?resourceVersion=99999999999999"]
  an exact list from the future:
    - GET $secrets?resourceVersion=99999999999999&resourceVersionMatch=Exact:
      differs: retry-hint
      in: ["retry-after", "body.details.retryAfterSeconds"]
  version rules:
    - GET $secrets?resourceVersionMatch=Exact
    - GET $secrets?resourceVersionMatch=NotOlderThan
    - GET $secrets?resourceVersionMatch=Exact&resourceVersion=0
    - GET $secrets?resourceVersionMatch=Newer&resourceVersion=1
    - GET $secrets?sendInitialEvents=true
  a version that is no number:
    - GET $secrets?resourceVersion=x:
      differs: wording
      says: "invalid resource version"
    - GET $secrets/a?resourceVersion=x:
      differs: server-errors
      code: 400
    - GET $secrets?resourceVersion=-1:
      differs: wording
      says: "invalid resource version"
  options that are no numbers:
    - GET $secrets?limit=x:
      differs: wording
    - GET $secrets?timeoutSeconds=x:
      differs: wording
    - GET $secrets?limit=:
      differs: wording
  unknown options are ignored: ["GET $secrets?colour=red&timeout=32s&watch=false"]
  a bad timeout: ["GET $secrets?timeout=soon"]
  a continue token of another list:
    - POST $secrets: $a
    - POST $secrets: $b
    - POST $things: $a
    - POST $things: $b
    - GET $secrets?limit=1
    - GET $things?continue=$5.metadata.continue
  pages of metadata:
    - POST $things: $a
    - POST $things: $b
    - {"GET $things?limit=1": null, accept: "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"}
  one name with a limit: [POST $secrets: $a, POST $secrets: $b, "GET $secrets?limit=1&fieldSelector=metadata.name=a"]
  a name that no object can have: ["GET $secrets?fieldSelector=metadata.name=a/b", "GET $secrets?fieldSelector=metadata.name=a%25b"]
  a namespace selector without namespaces: ["GET $rbac/clusterroles?fieldSelector=metadata.namespace=a"]
