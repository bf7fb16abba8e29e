variables:
  account: {metadata: {finalizers: [a.io/a, a.io/b], labels: {k: v}}, secrets: [{name: a}, {name: b}], imagePullSecrets: [{name: a}]}
cases:
  JSON patch operations:
    - POST $things: {spec: {list: [1, 2], map: {a: 1}, a/b~c: 1}}
    - JSONPATCH $things/a: [{op: add, path: /spec/list/-, value: 3}, {op: add, path: /spec/list/0, value: 0}]
    - JSONPATCH $things/a: [{op: remove, path: /spec/list/1}, {op: replace, path: /spec/a~1b~0c, value: 2}]
    - JSONPATCH $things/a: [{op: move, from: /spec/map/a, path: /spec/moved}, {op: copy, from: /spec/list, path: /spec/map/l}]
    - JSONPATCH $things/a: [{op: test, path: /spec/moved, value: 1}]
    - JSONPATCH $things/a: []
  JSON patch with a negative index: [POST $things: {spec: {l: [1, 2]}}, JSONPATCH $things/a: [{op: remove, path: /spec/l/-1}]]
  JSON patch that fails:
    - POST $things: {spec: {l: [1]}}
    - JSONPATCH $things/a: [{op: test, path: /spec/l, value: 2}]
    - JSONPATCH $things/a: [{op: remove, path: /spec/none}]
    - JSONPATCH $things/a: [{op: add, path: /spec/none/deep, value: 1}]
    - JSONPATCH $things/a: [{op: add, path: /spec/l/5, value: 1}]
    - JSONPATCH $things/a: [{op: jump, path: /spec}]
    - JSONPATCH $things/a: [{op: move, from: /none, path: /spec/k}]
  JSON patch replaces what is missing: [POST $things: {spec: {}}, JSONPATCH $things/a: [{op: replace, path: /spec/none, value: 1}]]
  JSON patch tests for null:
    - POST $things: {spec: {}}
    - JSONPATCH $things/a: [{op: test, path: /spec/none, value: null}]
  JSON patch guards the version:
    - POST $things: {}
    - JSONPATCH $things/a: &guarded [{op: test, path: /metadata/resourceVersion, value: $1.metadata.resourceVersion}, {op: add, path: /spec, value: {}}]
    - JSONPATCH $things/a: *guarded
  JSON patch that is none:
    - POST $cm: {}
    - JSONPATCH $cm/a: {}
    - JSONPATCH $cm/a: "["
      differs: wording
      says: "error decoding patch"
    - JSONPATCH $cm/a: [1]
  JSON patch with too many operations:
    - POST $cm: {}
    - JSONPATCH $cm/a: '[$({"op":"remove","path":"/a"},*10000){"op":"remove","path":"/a"}]'
  JSON patch that multiplies its object:
    - {POST $things: {spec: {a: [$(v*100000)]}}, quiet: true}
    - JSONPATCH $things/a: '[$({"op":"copy","from":"/spec/a","path":"/spec/a/-"},*30){"op":"remove","path":"/spec"}]'
      differs: wording
  merge patch:
    - POST $things: {spec: {keep: 1, drop: 1, list: [1, 2], map: {a: 1}}}
    - MERGE $things/a: {spec: {drop: null, list: [3], map: {b: {c: null}}}}
    - MERGE $things/a: {spec: {map: 1, list: [{a: null}]}}
    - MERGE $things/a: {spec: null}
  merge patch that is none:
    - POST $cm: {}
    - MERGE $cm/a: "{"
      differs: wording
      says: "error decoding patch"
    - MERGE $cm/a: []
    - MERGE $cm/a: ""
      differs: wording
      says: "error decoding patch"
    - MERGE $cm/a: "null"
      differs: wording
  a patch that gives wrong types:
    - POST $cm: {}
    - MERGE $cm/a: {data: {k: 1}}
      differs: wording
      says: "cannot unmarshal number"
    - STRATEGIC $cm/a: {data: {k: 1}}
      differs: wording
    - JSONPATCH $cm/a: [{op: add, path: /data, value: 1}]
      differs: wording
      says: "cannot unmarshal number"
  a patch of a built-in's type:
    - POST $cm: {}
    - MERGE $cm/a: {kind: null, apiVersion: null, data: {k: v}}
      differs: wrong-requests
      code: 422
    - MERGE $cm/a: {kind: Secret}
      differs: wording
    - MERGE $cm/a: {apiVersion: v2}
      differs: wording
  a patch of a custom object's type:
    - POST $things: {}
    - MERGE $things/a: {kind: Other}
    - MERGE $things/a: {apiVersion: example.com/v2}
    - MERGE $things/a: {kind: null}
      differs: wording
  a patch that removes metadata: [POST $cm: {}, MERGE $cm/a: {metadata: null}]
  a patch is validated: [POST $cm: {}, MERGE $cm/a: {data: {"a b": v}}]
  no strategic patch for custom kinds: [POST $things: {}, STRATEGIC $things/a: {}]
  strategic merges by key and replaces other lists:
    - POST $accounts: $account
    - STRATEGIC $accounts/a: {secrets: [{name: c}, {name: a, namespace: x}], imagePullSecrets: [{name: c}]}
  strategic merges sets: [POST $accounts: $account, STRATEGIC $accounts/a: {metadata: {finalizers: [a.io/c, a.io/a]}}]
  strategic deletes an item: [POST $accounts: $account, STRATEGIC $accounts/a: {secrets: [{name: a, $patch: delete}]}]
  strategic replaces a list: [POST $accounts: $account, STRATEGIC $accounts/a: {secrets: [{name: z}, {$patch: replace}]}]
  strategic replaces and deletes a map:
    - POST $accounts: $account
    - STRATEGIC $accounts/a: {metadata: {labels: {$patch: replace, l: w}}}
    - STRATEGIC $accounts/a: {metadata: {labels: {$patch: delete}}}
  strategic deletes from a set:
    - POST $accounts: $account
    - STRATEGIC $accounts/a: {metadata: {$deleteFromPrimitiveList/finalizers: [a.io/a]}}
  strategic sets the order:
    - POST $accounts: $account
    - STRATEGIC $accounts/a: {$setElementOrder/secrets: [{name: b}, {name: c}, {name: a}], secrets: [{name: c}]}
    - STRATEGIC $accounts/a: {metadata: {$setElementOrder/finalizers: [a.io/b, a.io/a]}}
  strategic retains keys: [POST $cm: {data: {a: "1", b: "2"}}, STRATEGIC $cm/a: {data: {$retainKeys: [a, c], c: "3"}}]
  strategic null deletes: [POST $accounts: $account, STRATEGIC $accounts/a: {secrets: null, metadata: {labels: {k: null}}}]
  strategic mistakes:
    - POST $accounts: $account
    - STRATEGIC $accounts/a: {secrets: [{namespace: x}]}
    - STRATEGIC $accounts/a: {$patch: explode}
    - STRATEGIC $accounts/a: {$retainKeys: a}
    - STRATEGIC $accounts/a: {$setElementOrder/secrets: [{name: a}], secrets: [{name: c}]}
    - STRATEGIC $accounts/a: {secrets: [[a]]}
  strategic patch that is none:
    - POST $cm: {}
    - STRATEGIC $cm/a: []
      differs: wording
    - STRATEGIC $cm/a: "{"
      differs: wording
