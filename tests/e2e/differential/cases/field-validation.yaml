variables:
  strict: fieldValidation=Strict
  twice: '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"k": "1", "k": "2"}}'
  gadgets: /apis/fields.example.com/v1/namespaces/$ns/widgets
  customTwice: '{"apiVersion": "fields.example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": {"size": 1, "size": 2}}'
  unknown: {metadata: {colour: red}, spec: {size: 1, extra: 1, parts: [{extra: 2}]}, top: 1}
setup:
  - DEFINE: {type: object, properties: {size: $int, parts: {type: array, items: {type: object}}}}
    crd: {group: fields.example.com}
cases:
  unknown fields of a built-in:
    - POST $cm?$strict: &extra {extra: 1, metadata: {colour: red}}
    - POST $cm: *extra
    - PUT $cm/a?fieldValidation=Ignore: *extra
    - PUT $cm/a?fieldValidation=Warn: *extra
    - PUT $cm/a?$strict: *extra
  field names are case-sensitive: [POST $cm: {Data: {k: v}}]
  unknown fields in a list: [POST $accounts: {secrets: [{name: s}, {name: t, extra: 1}]}]
  unknown fields of a custom object:
    - POST $gadgets?$strict: $unknown
    - POST $gadgets?fieldValidation=Ignore&dryRun=All: $unknown
    - POST $gadgets: $unknown
  duplicate keys of a built-in: ["POST $cm?$strict": $twice, POST $cm: $twice, "PUT $cm/a?fieldValidation=Ignore": $twice]
  duplicate keys of a custom object: ["POST $gadgets?$strict": $customTwice, POST $gadgets: $customTwice]
  duplicate keys in YAML:
    - {"POST $cm?$strict": $twice, type: application/yaml, differs: wording, says: "strict decoding error"}
    - {POST $cm: $twice, type: application/yaml, differs: wording}
  duplicate keys in an apply:
    - "APPLY $cm/a?$strict": $twice
      differs: wording
      says: "strict decoding"
    - APPLY $cm/a: $twice
      differs: wording
    - "APPLY $cm/a?fieldValidation=Ignore": $twice
  unknown fields in an apply:
    - APPLY $cm/a: {extra: 1}
    - APPLY $cm/a?fieldValidation=Ignore: {metadata: {extra: 1}}
    - APPLY $gadgets/a?$strict: {spec: {extra: 1}}
  unknown fields in a merge patch:
    - POST $cm: {}
    - MERGE $cm/a: {extra: 1}
    - MERGE $cm/a?$strict: {extra: 1}
      differs: wording
      says: "strict decoding error: unknown field \"extra\""
  unknown fields in a strategic patch:
    - POST $cm: {}
    - STRATEGIC $cm/a: {extra: 1}
    - STRATEGIC $cm/a?$strict: {extra: 1}
      differs: wording
      says: "strict decoding error: unknown field \"extra\""
  unknown fields in a JSON patch:
    - POST $gadgets: {spec: {}}
    - JSONPATCH $gadgets/a: &add [{op: add, path: /spec/extra, value: 1}]
    - JSONPATCH $gadgets/a?$strict: *add
      differs: wording
      says: "strict decoding error: unknown field \"spec.extra\""
  unknown fields of a JSON patch's operation:
    - POST $cm: {}
    - JSONPATCH $cm/a: &odd [{op: add, path: /data, value: {k: v}, extra: 1}]
    - JSONPATCH $cm/a?$strict: *odd
      differs: wording
      says: "json patch unknown field \"[0].extra\""
  duplicate keys in a patch:
    - POST $cm: {}
    - MERGE $cm/a: $twice
    - STRATEGIC $cm/a: $twice
    - MERGE $cm/a?$strict: $twice
      differs: wording
      says: "strict decoding error: duplicate field \"data.k\""
    - STRATEGIC $cm/a?$strict: $twice
      differs: wording
      says: "strict decoding error: duplicate field \"data.k\""
    - JSONPATCH $cm/a: '[{"op": "add", "op": "add", "path": "/data", "value": {}}]'
  warnings come with a refusal: [POST $cm: {name: Bad, extra: 1}]
  unknown fields of a scale: [POST $things: {spec: {replicas: 1}}, PUT $things/a/scale: {spec: {replicas: 2, extra: 1}}]
